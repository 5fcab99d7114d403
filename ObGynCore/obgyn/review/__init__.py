"""Reviewing a folder, one case after another."""
