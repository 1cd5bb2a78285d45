"""What runs the decoder and the generator: the native kernels, or torch."""
