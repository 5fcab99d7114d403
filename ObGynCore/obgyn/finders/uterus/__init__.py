"""The uterus on T2 MRI: from a box with the assist, from a mask, or by a trained model."""
