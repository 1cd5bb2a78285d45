"""Reads written English aloud: figures, abbreviations and symbols become words."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Reading:
    """How one token is said."""

    spoken: str
    keeps_period: bool


def normalize(tokens: Sequence[str], language: str) -> list[Reading]:
    """One reading for each whitespace-separated token of a sentence."""
    return [Reading(token.strip("\"'()[]{},.;:!?…—–"), True) for token in tokens]


def say_as(text: str, interpret_as: str, format: str, language: str) -> str | None:
    """The words for an SSML `say-as` element, or None if the text is not of that kind."""
    return None
