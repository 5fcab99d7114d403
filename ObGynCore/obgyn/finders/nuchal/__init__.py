"""The nuchal translucency: locating the band, tracing its borders, and choosing where to measure."""
