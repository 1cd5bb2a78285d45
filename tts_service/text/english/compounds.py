"""Ordinary words, and tokens that are several things joined: "mid-80s", "AT&T", "yes/no"."""

import re

from tts_service.text.english.rule import Match, Said, Split, rule, words
from tts_service.text.english.tokens import Token

_CLIPPED = words("em til tis twas cause bout")
_JOINT = re.compile(r"([-–_]|[/&—]|\.{2,}|…|(?<![\d])[,:;]|[,:;](?!\d)|[()\[\]])")


@rule(r"[A-Za-z][a-z]*(?:['-][A-Za-z][a-z]*)*")
def plain_word(match: Match, token: Token) -> Said:
    return token.text


@rule(r"[A-Za-z]+in|em|til|tis|twas|cause|bout")
def elision(match: Match, token: Token) -> Said:
    """Keeps the apostrophe in "'em" and "goin'", which changes how they are said."""
    if token.text in _CLIPPED:
        return f"'{token.text}" if token.lead.endswith("'") else None
    return f"{token.text}'" if token.trail.startswith("'") and "'" not in token.lead else None


@rule(r"([A-Za-z]+)\((e?s)")
def optional_plural(match: Match, token: Token) -> Said:
    """Reads "item(s)"."""
    return Split([match[1] + match[2]])


@rule(r".+")
def compound(match: Match, token: Token) -> Said:
    pieces = [piece for piece in _JOINT.split(token.text) if piece]
    if len(pieces) == 1:
        return _mixed(token.text)
    # Nobody says the slash in "TCP/IP" or "A/B".
    silent = {"-", "–", "_", "/"} if token.text.replace("/", "").isupper() else {"-", "–", "_"}
    spoken = [piece for piece in pieces if piece not in silent]
    return Split(spoken) if spoken else None


def _mixed(text: str) -> Said:
    """Parts "Llama3.1" or "12@" where figures meet other things."""
    pieces = [piece for piece in re.split(r"(\d+(?:[.,]\d+)?)", text) if piece]
    return Split(pieces) if len(pieces) > 1 else None
