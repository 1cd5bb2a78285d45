"""From spoken words to the symbols that a model reads, with the span of each word."""
