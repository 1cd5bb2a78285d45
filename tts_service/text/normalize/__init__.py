"""Text normalization: figures, abbreviations and symbols become words."""
