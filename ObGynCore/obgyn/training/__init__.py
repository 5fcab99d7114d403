"""Training. The only part of the package that imports torch; it needs the `train` extra."""
