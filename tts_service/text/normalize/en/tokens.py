"""A sentence as a chain of tokens, so that a rule can look at a token's neighbours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

_OPENERS = "\"'([{«‹¿¡…—,;:!?"
_CLOSERS = "\"')]}»›…—–-,;:!?.。、，！？"
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")
_MONTH_FIRST_REGIONS = {"US", "CA", "PH", "PR", "GU", "AS", "VI", "UM", "MP", "FM", "MH"}


@dataclass(slots=True, eq=False)
class Token:
    """A written token, or a piece of one. Past either end of the sentence lies a blank token."""

    text: str
    """Without its outer punctuation, which is in `lead` and `trail`."""
    lead: str = ""
    trail: str = ""
    index: int = -1
    """Which written token this is. The pieces of one share it."""
    day_first: bool = False
    """Whether the language's region writes the day before the month."""
    lower: str = field(init=False)
    before: "Token" = field(init=False, repr=False)
    after: "Token" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.lower = self.text.lower()
        self.before = self.after = self

    @property
    def is_edge(self) -> bool:
        return self.index < 0

    @property
    def next(self) -> "Token":
        """The token after this one, or a blank if punctuation parts them."""
        return self.after if self._runs_on else _BLANK

    @property
    def previous(self) -> "Token":
        """The token before this one, or a blank if punctuation parts them."""
        return self.before if self.before._runs_on else _BLANK

    @property
    def _runs_on(self) -> bool:
        abbreviated = self.trail == "." and self.text[-1:].isalpha()
        return (abbreviated or not self.trail) and not self.after.lead

    @property
    def is_glued(self) -> bool:
        """Whether it was written with no space before it, as "kg" is in "12kg"."""
        return self.index == self.before.index

    def behind(self, count: int) -> list[str]:
        """The `count` words before this one, in lower case, nearest first."""
        token = self
        return [(token := token.before).lower for _ in range(count)]

    def ahead(self, count: int) -> list[str]:
        """The `count` words after this one, in lower case, nearest first."""
        token = self
        return [(token := token.after).lower for _ in range(count)]

    def onward(self, count: int) -> Iterator["Token"]:
        """This token and those after it, up to `count` in all."""
        token = self
        for _ in range(count):
            if token.is_edge:
                return
            yield token
            token = token.after

    def split(self, texts: Sequence[str]) -> "Token":
        """Puts pieces in this token's place in the chain, and returns the first."""
        pieces = [Token(text, index=self.index, day_first=self.day_first) for text in texts if text]
        pieces[0].lead, pieces[-1].trail = self.lead, self.trail
        _link([self.before, *pieces, self.after])
        return pieces[0]


_BLANK = Token("")


def chain(written: Sequence[str], language: str) -> Token:
    """The first token of a sentence."""
    day_first = writes_day_first(language)
    tokens = [Token(*_peel(text), index, day_first) for index, text in enumerate(written)]
    start = Token("")
    _link([start, *tokens, Token("")])
    return start.after


def writes_day_first(language: str) -> bool:
    """A tag with no region gets the American order."""
    region = re.match(r"[a-z]+(?:[-_][a-z]{4})?[-_]([a-z]{2}|\d{3})(?![a-z])", language, re.I)
    return region is not None and region[1].upper() not in _MONTH_FIRST_REGIONS


def _link(tokens: Sequence[Token]) -> None:
    for left, right in pairwise(tokens):
        left.after, right.before = right, left


def _peel(written: str) -> tuple[str, str, str]:
    """A token's text, and the punctuation before and after it."""
    if written in ("-", "–", "!="):
        return written, "", ""
    written = _FOREIGN_DIGIT.sub(lambda digit: str(int(digit[0])), written)
    head = written.rstrip(_CLOSERS)
    text = head.lstrip(_OPENERS)
    if text.startswith("..") and not text.startswith("../"):
        text = text.lstrip(".")
    return text, head[: len(head) - len(text)], written[len(head) :]
