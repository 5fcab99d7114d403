"""Evaluation: a model against labels, by the same code that measures."""
