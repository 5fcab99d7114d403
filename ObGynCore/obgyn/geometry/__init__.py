"""Shapes and their arithmetic.

Coordinates are column and row, counted from the centre of the top-left pixel.
"""
