"""Where to cut text that is too long to keep in one piece."""

import re

_BEST_FIRST = (
    re.compile(r"\n\s*\n"),
    re.compile(r"\n"),
    # Only after a word that is too long to be "Mrs." or "e.g."
    re.compile(r"[a-z\d]{4}[.!?]\s+(?![a-z])|[。！？]"),
    re.compile(r"\s"),
)


def last_cut(text: str) -> int:
    """A late offset between paragraphs if there is one, or else lines, sentences or words."""
    if text.count("```") % 2 and (fence := text.rfind("```")) > 0:
        return fence  # The next piece would not know that it began inside code.
    for boundary in _BEST_FIRST:
        if ends := [match.end() for match in boundary.finditer(text, len(text) // 2)]:
            return ends[-1]
    return len(text)
