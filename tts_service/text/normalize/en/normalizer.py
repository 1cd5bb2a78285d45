"""Walks a sentence and gives each token to the first rule that takes it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tts_service.text.normalize.en import grammar, symbols, table
from tts_service.text.normalize.en.rule import Period, Split
from tts_service.text.normalize.en.spelling import join
from tts_service.text.normalize.en.tokens import Token, chain

_DIGIT = re.compile(r"\d")
_LONGEST_TOKEN = 200
"""No rule sees a longer token, so none can make the time more than linear in the text."""


@dataclass(frozen=True, slots=True)
class Reading:
    """How one token is said."""

    spoken: str
    """Its words, without the token's own punctuation. Empty if it has nothing else.

    The reading may add commas, such as the one after each group of a phone number.
    """
    keeps_period: bool
    """False if the period after it belongs to an abbreviation and is no stop."""


def normalize(tokens: Sequence[str], language: str) -> list[Reading]:
    """One reading for each whitespace-separated token of a sentence, punctuation attached."""
    spoken: list[list[str]] = [[] for _ in tokens]
    keeps_period = [True] * len(tokens)
    token = chain(tokens, language)
    while not token.is_edge:
        said, period = _read(token)
        if isinstance(said, Split):
            token = token.split(list(said.pieces))
            continue
        for share in (said,) if isinstance(said, str) else said:
            spoken[token.index].append(share)
            keeps_period[token.index] = not _owns_period(token, period)
            token = token.after
    return [
        Reading(join(*shares), keeps) for shares, keeps in zip(spoken, keeps_period, strict=True)
    ]


def _read(token: Token) -> tuple[str | tuple[str, ...] | Split, Period]:
    if len(token.text) <= _LONGEST_TOKEN:
        for rule in table.FIGURES if _DIGIT.search(token.text) else table.WORDS:
            match = rule.pattern.fullmatch(token.text)
            if match and (said := rule.read(match, token)) is not None:
                return said, rule.period
    return symbols.piece_by_piece(token.text), Period.STOP


def _owns_period(token: Token, period: Period) -> bool:
    if period is Period.STOP or not (token.trail.startswith(".") and token.text[-1:].isalpha()):
        return False
    return period is Period.ABBREVIATION or not grammar.ends_sentence(token)
