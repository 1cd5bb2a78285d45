"""Sentence and clause boundaries: whether one falls after a token.

A rule waits for the next word only where it must, since waiting delays the sound.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import regex

from tts_service.text.characters import has_unspaced
from tts_service.text.segment import cues
from tts_service.text.tokens import Token

Verdict: TypeAlias = bool | Callable[[Token], bool]
"""Whether there is a boundary, or a test of the next word that decides it."""

_STOP = regex.compile(r"(?P<marks>[.!?]+)(?P<closers>[^.!?,;:—]*)$")
_PAUSE = regex.compile(r"[,;:—–|]|--|^-$|\.\.")
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")
_NO_VOWEL = regex.compile(r"[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]{1,5}")
_PROSE = regex.compile(r"\p{L}[\p{Ll}\p{Lo}\p{Lm}\p{M}'-]+")
_LAST_PART = regex.compile(r"(?<=[/–]|\d-?|\b\p{Lu}\p{Ll}+\.?-(?=\p{Lu}))(?!rd$)\p{L}{2,}$")
_TIME_ZONE = regex.compile(r"[A-Z]{1,3}T|UTC")


@dataclass(frozen=True)
class BoundaryRules:
    """One language's boundary rules: the shared logic, with that language's word lists.

    The lists are in lower case, and abbreviations lack their last period. A language that needs
    more than lists overrides `after_period`.
    """

    leading: frozenset[str] = frozenset()
    """Abbreviations that never end a sentence: "Mrs.", "e.g."."""
    naming: frozenset[str] = frozenset()
    """Abbreviations that often precede a name, so a capital after them proves nothing: "St."."""
    trailing: frozenset[str] = frozenset()
    """Abbreviations that end the sentence if a capital follows: "etc.", "Jan."."""
    ordinals_take_period: bool = False
    """Whether the language writes "3. Oktober"."""
    sentence_openers: frozenset[str] = cues.SENTENCE_OPENERS
    """Words that, capitalized, start a sentence and not a name."""
    calendar: frozenset[str] = cues.CALENDAR
    """Words that are part of a date or time, and so stay with the numbers beside them."""
    clause_openers: frozenset[str] = cues.CLAUSE_OPENERS
    """Words that start a clause even with no comma before them."""
    conjunctions: frozenset[str] = cues.CONJUNCTIONS
    """Words that may start a clause, but as often join two words."""

    def ends_sentence(self, earlier: Sequence[Token], token: Token) -> Verdict:
        """Whether the sentence ends at `token`. `earlier` is up to three tokens before it."""
        stop = _STOP.search(token.trail)
        if not stop:
            return False
        if stop[0] == ".":
            verdict = self.after_period(earlier, token.core.rpartition(" ")[2])
            if verdict is not True:
                return verdict
        if stop[0] == "!" and token.core in cues.NAMES_THAT_EXCLAIM:
            return self.opens_sentence
        if stop[0].endswith("..") and not earlier:
            return _ends_hesitation
        is_part_of_name = token.substitute and token.substitute.own_mark
        if is_part_of_name or stop["closers"] or stop["marks"].endswith(".."):
            # '"Is it far?" he asked' and "Well... maybe" go on.
            return starts_afresh
        return True

    def after_period(self, earlier: Sequence[Token], written: str) -> Verdict:
        """Whether the lone period after the word `written` ends the sentence."""
        if (part := _LAST_PART.search(written)) and part[0].lower() in self.trailing:
            written = part[0]  # As in "$9/mo.", "5lbs." and "Mon-Fri.".
        word = written.lower()
        if word in self.leading:
            return False
        before = earlier[-1].core if earlier else ""
        after_number = before[-1:].isdigit()
        if len(word) == 1 and written.isupper():
            is_label = before.lower() in cues.LABELS
            is_label |= after_number and word not in cues.COMPASS_POINTS
            return is_capitalized_word if is_label else self.opens_sentence
        is_noun = written in ("rep", "dept") or (after_number and written in ("ms", "ft"))
        if word in self.trailing or word.endswith(("a.m", "p.m")) or is_noun:
            return partial(self.ends_after_abbreviation, word)
        is_ordinal = self.ordinals_take_period and word.isdecimal() and len(word) <= 2
        if word in self.naming or is_ordinal or _DOTTED.fullmatch(word):
            return self.opens_sentence
        if len(word) == 1 and word.islower():
            return _ends_letters
        return starts_afresh if _NO_VOWEL.fullmatch(written) else True

    def ends_after_abbreviation(self, abbreviation: str, following: Token) -> bool:
        """Whether a new sentence starts at `following`.

        A capital starts one, except as in "8 a.m. Monday", "Apt. B" and "Co. Ltd.".
        """
        word = following.core.lower()
        if not following.core[0].isupper() or word in cues.FOODS_WITH_CAPITALS:
            return False
        if abbreviation.endswith(".m") or abbreviation in self.calendar:
            return not (word in self.calendar or _TIME_ZONE.fullmatch(following.core))
        if abbreviation in ("no", "in", "etc"):
            return abbreviation != "no" or not any(map(str.isdecimal, word))  # "Serial no. A12"
        is_label = following.core.isupper() and word not in ("i", "a", "ok")
        return not (is_label or word in ("ltd", "inc", "apt", "ste", "suite"))

    def opens_sentence(self, token: Token) -> bool:
        """Whether the token is a capitalized word that is not a name."""
        word = token.core.lower().partition("'")[0]
        return is_capitalized_word(token) and word in self.sentence_openers

    def ends_clause(self, token: Token) -> Verdict:
        """Whether a clause ends at `token`. None does in "October 22, 2027", which is one date."""
        if not has_pause(token):
            return False
        if token.trail == "," and token.core[0].isupper():
            return self._ends_address
        return self.is_prose(token) or bool(has_unspaced(token.core)) or self.is_prose

    def opens_clause(self, token: Token, words_before: int) -> bool:
        """Whether a clause starts at this word although no comma says so."""
        if token.core in self.clause_openers:
            return words_before >= 6
        return token.core in self.conjunctions and words_before >= 14

    def is_prose(self, token: Token) -> bool:
        """Whether the token is an ordinary word, and so no part of a number, date or acronym."""
        return _PROSE.fullmatch(token.core) is not None and token.core.lower() not in self.calendar

    def may_go_on(self, token: Token) -> bool:
        """Whether the token may be the first part of "$6.2 million", "Dr. Chen" or "May 5"."""
        has_digit = any(character.isdigit() for character in token.core)
        return has_digit or token.trail == "." or token.core.lower() in self.calendar

    def split_score(self, token: Token, following: Token) -> int:
        """How good a place this is to split a sentence that is too long. Higher is better."""
        return 2 * has_pause(token) + self.is_prose(token) + self.is_prose(following)

    def _ends_address(self, following: Token) -> bool:
        """Whether the clause ends after a name and a comma, unlike "Elm Street, Austin, TX"."""
        word = following.core
        is_no_name = word[0].islower() or self.opens_sentence(following)
        return word == "I" or (is_no_name and self.is_prose(following))


def decide(verdict: Verdict, following: Token | None) -> bool | None:
    """The verdict's answer, or None if it needs a next word that has not come yet."""
    if isinstance(verdict, bool):
        return verdict
    return verdict(following) if following else None


def has_pause(token: Token) -> bool:
    return _PAUSE.search(token.trail) is not None


def starts_afresh(token: Token) -> bool:
    """Whether the token could start a sentence, as a word in lower case cannot."""
    # Japanese marks the end of reported speech with a particle.
    return not (token.core[0].islower() or token.core.startswith(("と", "って")))


def is_capitalized_word(token: Token) -> bool:
    """Whether the token starts with a capital and is not an initial."""
    return token.core[0].isupper() and not _is_initial(token)


def is_first_person(token: Token) -> bool:
    """Whether the token is "I" or "I'll", which have a capital anywhere in a sentence."""
    return token.core.partition("'")[0] == "I"


def _is_initial(token: Token) -> bool:
    return len(token.core) == 1 and token.core.isalpha() and token.trail.startswith(".")


def _ends_hesitation(following: Token) -> bool:
    """Whether a sentence ends after an opening "Well...". It does not before "I think so"."""
    return starts_afresh(following) and not is_first_person(following)


def _ends_letters(following: Token) -> bool:
    """Whether a sentence ends after one letter and a period. It does not inside "z. B."."""
    return starts_afresh(following) and not _is_initial(following)
