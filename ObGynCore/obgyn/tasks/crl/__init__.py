"""The crown-rump length, by hand."""
