"""Nuchal translucency, and its centile for the CRL."""
