"""The femur: FL, by hand."""
