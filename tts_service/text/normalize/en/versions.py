"""Dotted figures: versions, section numbers and IP addresses."""

from tts_service.text.normalize.en.rule import AlignedWord, Match, rule, words
from tts_service.text.normalize.en.spelling import digits, join, number
from tts_service.text.normalize.en.tokens import Token

_VERSIONED = words("""
    version ver release build python ios macos android ubuntu node java go ruby php firmware section
""")


@rule(r"(\d{1,3}(?:\.\d{1,3}){3})(?::(\d{1,5})|/(\d\d?))?")
def ip_address(match: Match, token: Token) -> AlignedWord:
    if token.previous.lower in _VERSIONED:
        return None
    address = " dot ".join(map(digits, match[1].split(".")))
    port, mask = match[2], match[3]
    return join(address, port and f"colon {digits(port)}", mask and f"slash {number(mask)}")


@rule(r"([vV])?(\d+(?:\.(?:\d+|x))+)(\+)?")
def version(match: Match, token: Token) -> AlignedWord:
    """Each part is a whole number: "3.11" comes after "3.9", and is "three point eleven"."""
    parts = match[2].split(".")
    if not (match[1] or len(parts) > 2 or "x" in parts or token.previous.lower in _VERSIONED):
        return None
    return join(match[1] and "V", " point ".join(map(_part, parts)), match[3] and "plus")


def _part(part: str) -> str:
    if part == "x":
        return "X"
    return digits(part) if part.startswith("0") or len(part) > 3 else number(part)
