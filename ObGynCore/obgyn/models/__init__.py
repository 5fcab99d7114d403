"""Models: an ONNX file and its card."""
