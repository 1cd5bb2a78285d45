"""The network as programs for the native kernels: the runtime for a CPU."""
