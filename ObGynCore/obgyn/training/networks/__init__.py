"""The torch network of each family of models."""
