"""The femur: FL from a ruler along its shaft."""
