"""Markdown, LaTeX and SSML, parsed as they arrive."""
