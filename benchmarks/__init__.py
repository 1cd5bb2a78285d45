"""Onset beside stock Piper, on this machine. Run `python -m benchmarks --help`."""
