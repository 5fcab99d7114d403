"""The logic and the panel of NuchalTranslucency."""
