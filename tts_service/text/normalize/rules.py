"""Normalization rules: a pattern for a token's text, and a function that reads what matched."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from tts_service.text.normalize.chain import LinkedToken

_DIGIT = re.compile(r"\d")


@dataclass(frozen=True, slots=True)
class Split:
    """A result that replaces the token with smaller ones, which go through the rules in turn.

    "9am-5pm" becomes "9am", "–" and "5pm".
    """

    pieces: Iterable[str]


RuleResult: TypeAlias = str | tuple[str, ...] | Split | None
"""The token's words; or words for it and for each token after it; or a split; or None to pass."""

Match: TypeAlias = re.Match[str]
RuleFunction: TypeAlias = Callable[[Match, LinkedToken], RuleResult]


class Period(Enum):
    """What a period means after a word that the rule has read."""

    STOP = auto()
    ABBREVIATION = auto()
    """Never a stop, because something always follows: "Dr.", "e.g."."""
    EITHER = auto()
    """An abbreviation's, which is also a stop where the sentence ends: "p.m.", "etc."."""


@dataclass(frozen=True, slots=True)
class Rule:
    pattern: re.Pattern[str]
    read: RuleFunction
    period: Period


def rule(pattern: str, period: Period = Period.STOP) -> Callable[[RuleFunction], Rule]:
    """A decorator that makes a function the rule for tokens whose whole text matches `pattern`."""
    return lambda read: Rule(re.compile(pattern), read, period)


@dataclass(frozen=True, eq=False, slots=True)
class RuleTable:
    """A language's rules, in the order in which they are tried.

    There are two lists so that an ordinary word is not tried against every rule for numbers.
    """

    with_digits: Sequence[Rule]
    without_digits: Sequence[Rule]
    fallback: Callable[[str], str]
    """Reads a token that no rule takes."""
    ends_sentence: Callable[[LinkedToken], bool]
    """Whether a `Period.EITHER` after this token is also a stop."""

    def rules_for(self, text: str) -> Sequence[Rule]:
        return self.with_digits if _DIGIT.search(text) else self.without_digits
