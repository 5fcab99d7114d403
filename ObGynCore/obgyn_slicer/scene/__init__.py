"""Scans, cases and shapes as nodes of Slicer's scene."""
