"""Decides whether a sentence or clause ends after a token.

Each rule answers None while it needs the next word, and only then, since waiting delays the sound.
"""

import regex

from tts_service.text import abbreviations
from tts_service.text.abbreviations import CALENDAR, CONJUNCTIONS, LABELS, SENTENCE_OPENERS
from tts_service.text.characters import has_unspaced
from tts_service.text.tokens import Token

_STOP = regex.compile(r"(?P<marks>[.!?]+)(?P<closers>[^.!?,;:—]*)$")
_PAUSE = regex.compile(r"[,;:—–|]|--|^-$|\.\.")
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")
_NO_VOWEL = regex.compile(r"[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]{1,5}")
_PROSE = regex.compile(r"\p{L}[\p{Ll}\p{Lo}\p{Lm}\p{M}'-]+")


def has_stop(token: Token) -> bool:
    return bool(token.trail) and _STOP.search(token.trail) is not None


def has_pause(token: Token) -> bool:
    return bool(token.trail) and _PAUSE.search(token.trail) is not None


def is_prose(token: Token) -> bool:
    """Whether the token is an ordinary word, which no figure, date or shout reaches across."""
    return _PROSE.fullmatch(token.core) is not None and token.core.lower() not in CALENDAR


def ends_clause(token: Token, following: Token | None) -> bool | None:
    """Whether the words so far read the same without what follows: "October 22," does not."""
    if not has_pause(token):
        return False
    if is_prose(token) or has_unspaced(token.core):
        return True
    return following and is_prose(following)


def cut_quality(token: Token, following: Token) -> int:
    """How well a sentence that is too long bears a cut between these two."""
    if not is_prose(following):
        return 2 if has_pause(token) and is_prose(token) else 0
    if has_pause(token):
        return 3
    return 2 if following.core in CONJUNCTIONS else int(is_prose(token))


class SentenceEnds:
    def __init__(self, language: str) -> None:
        self._is_english = language == "en"
        self._known = abbreviations.BY_LANGUAGE.get(language, abbreviations.ELSEWHERE)
        self._has_ordinals = language in abbreviations.ORDINALS_TAKE_A_PERIOD

    def after(self, previous: Token | None, token: Token, following: Token | None) -> bool | None:
        stop = _STOP.search(token.trail) if token.trail else None
        if not stop:
            return False
        if stop["marks"] == "." and not stop["closers"]:
            return self._after_period(previous, token, following)
        if stop["closers"] or stop["marks"].endswith(".."):
            # '"Is it far?" he asked' and "Well... maybe" go on.
            return following and not _continues(following)
        return True

    def _after_period(
        self, previous: Token | None, token: Token, following: Token | None
    ) -> bool | None:
        written = token.core.rpartition(" ")[2]
        word = written.lower()
        before = previous.core if previous else ""
        if word in self._known.leading:
            return False
        if word == "ms" and before[-1:].isdigit():
            return True
        is_letter = len(word) == 1 and written.isupper()
        if is_letter and (before.lower() in LABELS or before[-1:].isdigit()):
            return (
                following and _is_capitalized(following) and not _may_be_surname(before, following)
            )
        if (word in self._known.trailing and not is_letter) or word.endswith(("a.m", "p.m")):
            return following and _is_capitalized(following) and not _extends(word, following)
        if is_letter or word in self._known.naming or _DOTTED.fullmatch(word):
            return following and self._opens_sentence(following)
        if self._has_ordinals and word.isdecimal() and len(word) <= 2:
            return following and self._opens_sentence(following)
        if len(word) == 1 and word.islower() and not self._is_english:
            return False
        if _NO_VOWEL.fullmatch(written):
            return following and not _continues(following)
        return True

    def _opens_sentence(self, token: Token) -> bool:
        if not _is_capitalized(token) or _is_initial(token):
            return False
        return token.core.lower().partition("'")[0] in SENTENCE_OPENERS or token.core == "Don't"


def _continues(token: Token) -> bool:
    # Japanese marks the end of reported speech with a particle.
    return token.core[0].islower() or token.core.startswith(("と", "って"))


def _is_capitalized(token: Token) -> bool:
    return token.core[0].isupper()


def _is_initial(token: Token) -> bool:
    return len(token.core) == 1 and token.trail.startswith(".")


def _may_be_surname(before: str, following: Token) -> bool:
    """Tells "is J. Smith" from "is B. The"."""
    is_opener = following.core.lower().partition("'")[0] in SENTENCE_OPENERS
    return before in ("is", "or", "and") and (_is_initial(following) or not is_opener)


def _extends(abbreviation: str, following: Token) -> bool:
    """Whether a capital belongs to the same phrase: "8 a.m. Monday", "Apt. B", "Co. Ltd."."""
    word = following.core.lower()
    if abbreviation.endswith(".m") or abbreviation in CALENDAR:
        is_zone = following.core.isupper() and 2 <= len(word) <= 4 and word.endswith(("t", "tc"))
        return is_zone or word in CALENDAR
    if abbreviation in ("no", "in", "etc"):
        return False
    is_label = following.core.isupper() and word not in ("i", "a", "ok")
    return is_label or word in ("ltd", "inc", "apt", "ste", "suite")
