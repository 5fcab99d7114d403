"""The image analysis that several tasks share."""
