"""Finders: the image analysis behind each task's proposal. Imported on first use, as they need the runtime."""
