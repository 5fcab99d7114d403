"""Typed results: the quantities that tasks declare, and their values, notes and findings."""
