"""The uterus on MRI: its parts, how its slices lie, its measurements, and the task."""
