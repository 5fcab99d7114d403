"""The nuchal model, which learns from model-labelled bands."""
