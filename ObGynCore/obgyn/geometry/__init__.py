"""Shapes and their arithmetic. Coordinates are column and row, from the centre of the top-left pixel."""
