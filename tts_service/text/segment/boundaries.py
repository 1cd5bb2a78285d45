"""Decides whether a sentence or clause ends after a token.

A rule waits for the next word only where it must, since waiting delays the sound.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import regex

from tts_service.text.characters import has_unspaced
from tts_service.text.segment import abbreviations
from tts_service.text.segment.abbreviations import (
    ALSO_WORDS,
    BEFORE_A_NOUN,
    BEFORE_A_PLACE,
    BEFORE_A_SAINT,
    BEFORE_A_STREET,
    BEFORE_A_TIME,
    BEFORE_AN_ANSWER,
    CALENDAR,
    CLAUSE_OPENERS,
    COMPASS_POINTS,
    FOODS_WITH_CAPITALS,
    JOINERS,
    LABELS,
    NAMES_THAT_EXCLAIM,
    NATIONAL_BODIES,
    SENTENCE_OPENERS,
)
from tts_service.text.tokens import Token

Verdict: TypeAlias = bool | Callable[[Token], bool]
"""The answer, or the test of the next word that gives it."""

_STOP = regex.compile(r"(?P<marks>[.!?]+)(?P<closers>[^.!?,;:—]*)$")
_PAUSE = regex.compile(r"[,;:—–|]|--|^-$|\.\.")
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")
_NO_VOWEL = regex.compile(r"[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]{1,5}")
_PROSE = regex.compile(r"\p{L}[\p{Ll}\p{Lo}\p{Lm}\p{M}'-]+")
_LAST_PART = regex.compile(r"(?<=[/–]|\d-?|\b\p{Lu}\p{Ll}+\.?-(?=\p{Lu}))(?!rd$)\p{L}{2,}$")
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
        self._is_english = language == "en"
        self.has_ordinals = language in abbreviations.ORDINALS_TAKE_A_PERIOD

    def after(self, earlier: Sequence[Token], token: Token) -> Verdict:
        """`earlier` holds the last few tokens of the sentence before this one."""
        stop = _STOP.search(token.trail)
        if not stop:
            return False
        if stop[0] == "." and (verdict := self._after_period(earlier, token.core)) is not True:
            return verdict
        if stop[0] == "!" and token.core in NAMES_THAT_EXCLAIM:
            return _opens_sentence
        if stop[0].endswith("..") and not earlier:
            return _leaves_hesitation
        is_part_of_name = token.substitute and token.substitute.own_mark
        if is_part_of_name or stop["closers"] or stop["marks"].endswith(".."):
            # '"Is it far?" he asked' and "Well... maybe" go on.
            return _starts_afresh
        return True

    def _after_period(self, earlier: Sequence[Token], core: str) -> Verdict:
        written = core.rpartition(" ")[2]
        if self._is_english and (verdict := _by_words_before(earlier, written)) is not None:
            return verdict
        if (part := _LAST_PART.search(written)) and part[0].lower() in self._known.trailing:
            written = part[0]  # As in "$9/mo.", "5lbs." and "Mon-Fri.".
        word = written.lower()
        if word in self._known.leading:
            return False
        before = earlier[-1].core if earlier else ""
        after_figure = before[-1:].isdigit()
        if len(word) == 1 and written.isupper():
            is_label = before.lower() in LABELS or (after_figure and word not in COMPASS_POINTS)
            return _is_capitalized_word if is_label else _opens_sentence
        is_noun = written in ("rep", "dept") or (after_figure and written in ("ms", "ft"))
        if word in self._known.trailing or word.endswith(("a.m", "p.m")) or is_noun:
            return partial(_leaves_phrase, word)
        is_ordinal = self.has_ordinals and word.isdecimal() and len(word) <= 2
        if word in self._known.naming or is_ordinal or _DOTTED.fullmatch(word):
            return _opens_sentence
        if len(word) == 1 and word.islower():
            return _leaves_letters
        return _starts_afresh if _NO_VOWEL.fullmatch(written) else True


def _by_words_before(earlier: Sequence[Token], written: str) -> Verdict | None:
    """The verdict on an English short form whose meaning the words before it show."""
    previous = earlier[-1] if earlier else None
    before, word = previous.core if previous else "", written.lower()
    if word in ("dr", "st") and _names_street(earlier):
        return _leaves_street
    if word == "dr":
        may_end = before.lower() in BEFORE_A_NOUN or _may_be_name(before)
        return _opens_sentence if may_end else False
    if written in ("Sr", "Jr") and not _may_be_name(before):
        return _opens_sentence  # "a Sr. Engineer"
    if word in ("a.m", "p.m") and len(earlier) == 2 and earlier[0].core.lower() in BEFORE_A_TIME:
        return partial(_leaves_opening_time, word)
    if written in ALSO_WORDS and not (before[-1:].isnumeric() or before in ("sq", "cu")):
        return True
    if written in ("U.S", "U.K", "E.U", "U.S.A") and _names_place(earlier):
        return _leaves_country
    if written == "no" and previous and (previous.trail or before.lower() in BEFORE_AN_ANSWER):
        return _starts_afresh
    return None


def _may_be_name(word: str) -> bool:
    return (word[:1].isupper() or word[:1].isdigit()) and word.lower() not in SENTENCE_OPENERS


def _names_street(earlier: Sequence[Token]) -> bool:
    """Tells "on Elm Dr." and "12 Main St." from "on Monday Dr." and "at 3 PM Dr."."""
    if len(earlier) < 2 or earlier[-1].trail:
        return False
    cue, name = earlier[-2].core.lower(), earlier[-1].core
    if name.isupper() or name.lower() in CALENDAR or name.lower() in BEFORE_A_SAINT:
        return False
    return _may_be_name(name) and (cue in BEFORE_A_STREET or (cue + earlier[-2].trail).isdecimal())


def _names_place(earlier: Sequence[Token]) -> bool:
    return len(earlier) > 1 and earlier[-2].core in BEFORE_A_PLACE and earlier[-1].core == "the"


def _leaves_country(following: Token) -> bool:
    """Tells "in the U.S. Canada is next" from "in the U.S. Army"."""
    return _is_capitalized_word(following) and following.core.lower() not in NATIONAL_BODIES


def _leaves_street(following: Token) -> bool:
    """A name with a comma is the town, as in "12 Main St. Austin, TX"."""
    return _opens_sentence(following) if following.trail == "," else _leaves_phrase("st", following)


def _leaves_address(following: Token) -> bool:
    """A name and a comma may go on as in "Elm Street, Austin, TX"."""
    word = following.core
    is_no_name = word[0].islower() or _opens_sentence(following)
    return word == "I" or (is_no_name and is_prose(following))


def _starts_afresh(token: Token) -> bool:
    # Japanese marks the end of reported speech with a particle.
    return not (token.core[0].islower() or token.core.startswith(("と", "って")))


def _leaves_hesitation(token: Token) -> bool:
    """The capital in "Well... I think so" proves nothing."""
    return _starts_afresh(token) and not _is_first_person(token)


def _leaves_opening_time(abbreviation: str, following: Token) -> bool:
    """A time is seldom the whole sentence in "At 5 p.m. I will call" or "By 9 a.m. Dr. Lee"."""
    is_subject = _is_first_person(following) or following.core in ("Dr", "Mr", "Mrs", "Ms")
    return not is_subject and _leaves_phrase(abbreviation, following)


def _is_first_person(token: Token) -> bool:
    return token.core.partition("'")[0] == "I"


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
    if not following.core[0].isupper() or word in FOODS_WITH_CAPITALS:
        return False
    if abbreviation.endswith(".m") or abbreviation in CALENDAR:
        return not (word in CALENDAR or _TIME_ZONE.fullmatch(following.core))
    if abbreviation in ("no", "in", "etc"):
        return True
    is_label = following.core.isupper() and word not in ("i", "a", "ok")
    return not (is_label or word in ("ltd", "inc", "apt", "ste", "suite"))
