"""Exports: tables and pictures of a case, and the folder that holds them."""
