"""The case: one scan's proposal, current shapes and review state."""
