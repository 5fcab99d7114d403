"""The recogniser of planes, and the femur's model, which starts from it."""
