"""The fetal abdomen: AC from an ellipse on the skin."""
