"""Ordinary words, and tokens that are several things joined: "mid-80s", "AT&T", "yes/no"."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en.spelling import NUMBER
from tts_service.text.normalize.rules import Match, RuleResult, Split, rule

_JOINTS = (
    re.compile(r"[-–_]"),
    re.compile(r"([/&—…;()\[\]]|\.{2,}|(?<!\d)[,:]|[,:](?!\d))"),
    re.compile(rf"(?<![\d.])({NUMBER})(?!\d)"),
)


@rule(r"[A-Za-z][a-z]*(?:['-][A-Za-z][a-z]*)*")
def plain_word(match: Match, token: LinkedToken) -> RuleResult:
    return token.text


@rule(r"([A-Za-z]+)\((e?s)")
def optional_plural(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "item(s)"."""
    return Split([match[1] + match[2]])


@rule(r".+")
def compound(match: Match, token: LinkedToken) -> RuleResult:
    """Splits a token at its loosest joint first, so that "1/2-inch" keeps its fraction."""
    if token.text.replace("/", "").isalpha() and token.text.isupper() and "/" in token.text:
        return Split(token.text.split("/"))  # Nobody says the slash in "TCP/IP" or "A/B".
    for joint in _JOINTS:
        pieces = [piece for piece in joint.split(token.text) if piece]
        if pieces and pieces != [token.text]:
            return Split(pieces)
    return None
