"""Checkpoint formats. Each converts its weights into the same network."""
