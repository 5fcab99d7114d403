"""Augmentations: named random changes of a view or of its greys, which compose."""
