"""The network as exported graphs on ONNX Runtime."""
