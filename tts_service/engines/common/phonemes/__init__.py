"""From spoken words to the symbols that a model reads, keeping track of which spoken word each came from."""
