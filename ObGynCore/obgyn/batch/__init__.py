"""Writing results into a folder, for one scan or for a whole archive."""
