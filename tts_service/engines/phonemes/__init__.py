"""From sayings to the symbols that a model reads, keeping track of which saying each came from."""
