"""Kokoro, run from its ONNX export a clause at a time."""
