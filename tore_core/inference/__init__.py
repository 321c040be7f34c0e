"""Model cards, the ONNX runner, and the types of result."""
