"""Ordinals: "2nd", "1,000th"."""

from tts_service.text.normalize.en import spelling
from tts_service.text.normalize.en.rule import AlignedWord, Match, rule
from tts_service.text.normalize.en.tokens import Token

SUFFIX = r"(?i:st|nd|rd|th)"


@rule(rf"(\d{{1,12}}|\d{{1,3}}(?:,\d{{3}}){{1,3}}){SUFFIX}('?s)?")
def ordinal(match: Match, token: Token) -> AlignedWord:
    return spelling.ordinal(int(match[1].replace(",", ""))) + (match[2] or "")
