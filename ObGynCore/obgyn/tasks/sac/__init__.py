"""The gestational sac, and its mean diameter."""
