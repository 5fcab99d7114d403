"""Simulated scans of known size, for demonstrations and tests. They never give an accuracy figure."""
