"""Cuts a text that is too long for a model."""

import re

_BREAKS = (re.compile(r"[,;:.?!] |[，；：。？！、]"), re.compile(" "))


def halves(text: str) -> tuple[str, str]:
    """Cut near the middle: after a clause if possible, or else between words."""
    middle = len(text) // 2
    for pattern in _BREAKS:
        cuts = [found.end() for found in pattern.finditer(text, middle // 2, middle * 3 // 2)]
        if cuts:
            cut = min(cuts, key=lambda at: abs(at - middle))
            return text[:cut].strip(), text[cut:].strip()
    return text[:middle], text[middle:]
