"""The logic and the panel of GestationalBiometry."""
