"""Decides whether a sentence or clause ends after a token.

A rule waits for the next word only where it must, since waiting delays the sound.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import regex

from tts_service.text import abbreviations
from tts_service.text.abbreviations import (
    BEFORE_AN_ANSWER,
    CALENDAR,
    CLAUSE_OPENERS,
    COMPASS_POINTS,
    JOINERS,
    LABELS,
    SENTENCE_OPENERS,
)
from tts_service.text.characters import has_unspaced
from tts_service.text.tokens import Token

Verdict: TypeAlias = bool | Callable[[Token], bool]
"""The answer, or the test of the next word that gives it."""

_STOP = regex.compile(r"(?P<marks>[.!?]+)(?P<closers>[^.!?,;:—]*)$")
_PAUSE = regex.compile(r"[,;:—–|]|--|^-$|\.\.")
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")
_NO_VOWEL = regex.compile(r"[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]{1,5}")
_PROSE = regex.compile(r"\p{L}[\p{Ll}\p{Lo}\p{Lm}\p{M}'-]+")
_TIME_ZONE = regex.compile(r"[A-Z]{1,3}T|UTC")


def decide(verdict: Verdict, following: Token | None) -> bool | None:
    if isinstance(verdict, bool):
        return verdict
    return verdict(following) if following else None


def has_pause(token: Token) -> bool:
    return _PAUSE.search(token.trail) is not None


def is_prose(token: Token) -> bool:
    """Whether the token is an ordinary word, which no figure, date or shout reaches across."""
    return _PROSE.fullmatch(token.core) is not None and token.core.lower() not in CALENDAR


def may_go_on(token: Token) -> bool:
    """Whether the token may be the first part of "$6.2 million", "Dr. Chen" or "May 5"."""
    is_figure = any(character.isdigit() for character in token.core)
    return is_figure or token.trail == "." or token.core.lower() in CALENDAR


def ends_clause(token: Token) -> Verdict:
    """Whether the words so far read the same without what follows: "October 22," does not."""
    if not has_pause(token):
        return False
    if token.trail == "," and token.core[0].isupper():
        return _leaves_address
    return is_prose(token) or bool(has_unspaced(token.core)) or is_prose


def opens_clause(token: Token, words_before: int) -> bool:
    """Whether a clause starts at this word though no comma says so."""
    if token.core in CLAUSE_OPENERS:
        return words_before >= 6
    return token.core in JOINERS and words_before >= 14


def cut_quality(token: Token, following: Token) -> int:
    """How well a sentence that is too long bears a cut between these two."""
    return 2 * has_pause(token) + is_prose(token) + is_prose(following)


class SentenceEnds:
    def __init__(self, language: str) -> None:
        self._known = abbreviations.BY_LANGUAGE.get(language, abbreviations.ELSEWHERE)
        self.has_ordinals = language in abbreviations.ORDINALS_TAKE_A_PERIOD

    def after(self, previous: Token | None, token: Token) -> Verdict:
        stop = _STOP.search(token.trail)
        if not stop:
            return False
        if stop[0] == "." and (verdict := self._after_period(previous, token.core)) is not True:
            return verdict
        is_part_of_name = token.substitute and token.substitute.own_mark
        if is_part_of_name or stop["closers"] or stop["marks"].endswith(".."):
            # '"Is it far?" he asked' and "Well... maybe" go on.
            return _starts_afresh
        return True

    def _after_period(self, previous: Token | None, core: str) -> Verdict:
        before = previous.core if previous else ""
        written = core.rpartition(" ")[2]
        word = written.lower()
        after_figure = before[-1:].isdigit()
        if word in self._known.leading or (word == "dr" and not _may_name_street(before)):
            return False
        if written == "no" and previous and (previous.trail or before.lower() in BEFORE_AN_ANSWER):
            return _starts_afresh
        if len(word) == 1 and written.isupper():
            is_label = before.lower() in LABELS or (after_figure and word not in COMPASS_POINTS)
            return _is_capitalized_word if is_label else _opens_sentence
        is_unit = after_figure and written in ("ms", "ft")
        if word in self._known.trailing or word.endswith(("a.m", "p.m")) or is_unit:
            return partial(_leaves_phrase, word)
        is_ordinal = self.has_ordinals and word.isdecimal() and len(word) <= 2
        if word in self._known.naming or is_ordinal or _DOTTED.fullmatch(word):
            return _opens_sentence
        if len(word) == 1 and word.islower():
            return _leaves_letters
        return _starts_afresh if _NO_VOWEL.fullmatch(written) else True


def _may_name_street(word: str) -> bool:
    return (word[:1].isupper() or word[:1].isdigit()) and word.lower() not in SENTENCE_OPENERS


def _leaves_address(following: Token) -> bool:
    """A name and a comma may go on as in "Elm Street, Austin, TX"."""
    word = following.core
    is_no_name = word[0].islower() or _opens_sentence(following)
    return word == "I" or (is_no_name and is_prose(following))


def _starts_afresh(token: Token) -> bool:
    # Japanese marks the end of reported speech with a particle.
    return not (token.core[0].islower() or token.core.startswith(("と", "って")))


def _is_initial(token: Token) -> bool:
    return len(token.core) == 1 and token.core.isalpha() and token.trail.startswith(".")


def _leaves_letters(token: Token) -> bool:
    """The first period of "z. B." is no stop."""
    return _starts_afresh(token) and not _is_initial(token)


def _is_capitalized_word(token: Token) -> bool:
    return token.core[0].isupper() and not _is_initial(token)


def _opens_sentence(token: Token) -> bool:
    return _is_capitalized_word(token) and token.core.lower().partition("'")[0] in SENTENCE_OPENERS


def _leaves_phrase(abbreviation: str, following: Token) -> bool:
    """A capital starts a new sentence, except as in "8 a.m. Monday", "Apt. B" and "Co. Ltd."."""
    word = following.core.lower()
    if not following.core[0].isupper():
        return False
    if abbreviation.endswith(".m") or abbreviation in CALENDAR:
        return not (word in CALENDAR or _TIME_ZONE.fullmatch(following.core))
    if abbreviation in ("no", "in", "etc"):
        return True
    is_label = following.core.isupper() and word not in ("i", "a", "ok")
    return not (is_label or word in ("ltd", "inc", "apt", "ste", "suite"))
