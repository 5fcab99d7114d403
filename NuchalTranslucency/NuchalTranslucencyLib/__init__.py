"""The logic and the panel section of NuchalTranslucency."""
