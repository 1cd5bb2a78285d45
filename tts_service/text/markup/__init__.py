"""Markdown, LaTeX, SSML and what language models leave in their text, parsed as they arrive."""
