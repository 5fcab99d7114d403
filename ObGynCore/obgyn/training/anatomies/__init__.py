"""What is particular to how each anatomy's model is made."""
