"""What a rule is: a pattern for a token's text, and a function that reads what matched."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from tts_service.text.normalize.en.tokens import Token


@dataclass(frozen=True, slots=True)
class Split:
    """Read these smaller pieces in the token's place: "9am-5pm" as "9am", "–" and "5pm"."""

    pieces: Iterable[str]


AlignedWord: TypeAlias = str | tuple[str, ...] | Split | None
"""The token's words; or words for it and for each token after it; or None to decline."""

Match: TypeAlias = re.Match[str]
Read: TypeAlias = Callable[[Match, Token], AlignedWord]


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
    read: Read
    period: Period


def rule(pattern: str, period: Period = Period.STOP) -> Callable[[Read], Rule]:
    """Makes a function the rule for tokens whose whole text matches `pattern`."""
    return lambda read: Rule(re.compile(pattern), read, period)


def any_of(texts: Iterable[str]) -> str:
    """A pattern for any one of `texts`."""
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def glossary(text: str) -> dict[str, str]:
    """Written forms and their words, from "hr hrs = hour, kg = kilogram"."""
    entries = (entry.split(" = ") for entry in " ".join(text.split()).split(", "))
    return {form: spoken for forms, spoken in entries for form in forms.split()}
