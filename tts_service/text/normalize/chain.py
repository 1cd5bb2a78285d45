"""A clause as a doubly linked list, in which a rule can see a token's neighbours or split it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

_OPENERS = "\"'([{«‹¿¡…—,;:!?"
_CLOSERS = "\"')]}»›…—–-,;:!?.。、，！？"
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")


@dataclass(slots=True, eq=False)
class LinkedToken:
    """A written word, or a piece of one, as a rule sees it.

    Blank tokens lie past both ends of the clause, so a rule never has to check for an end.
    """

    text: str
    """The word without its outer punctuation, which is in `lead` and `trail`."""
    lead: str = ""
    trail: str = ""
    index: int = -1
    """Which written word this is. The pieces of one share it."""
    region: str = ""
    """The region subtag of the turn's language, such as "GB", or "" if it has none."""
    lower: str = field(init=False)
    before: "LinkedToken" = field(init=False, repr=False)
    after: "LinkedToken" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.lower = self.text.lower()
        self.before = self.after = self

    @property
    def is_edge(self) -> bool:
        return self.index < 0

    @property
    def next(self) -> "LinkedToken":
        """The token after this one, or a blank if punctuation separates them."""
        return self.after if self._runs_on else _BLANK

    @property
    def previous(self) -> "LinkedToken":
        """The token before this one, or a blank if punctuation separates them."""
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

    def onward(self, count: int) -> Iterator["LinkedToken"]:
        """This token and those after it, up to `count` in all."""
        token = self
        for _ in range(count):
            if token.is_edge:
                return
            yield token
            token = token.after

    def split(self, texts: Sequence[str]) -> "LinkedToken":
        """Puts pieces in this token's place in the chain, and returns the first."""
        pieces = [LinkedToken(text, index=self.index, region=self.region) for text in texts if text]
        pieces[0].lead, pieces[-1].trail = self.lead, self.trail
        _link([self.before, *pieces, self.after])
        return pieces[0]


_BLANK = LinkedToken("")


def chain(written: Sequence[str], region: str) -> LinkedToken:
    """Links the words of a clause, and returns the first."""
    tokens = [LinkedToken(*_peel(text), index, region) for index, text in enumerate(written)]
    start = LinkedToken("")
    _link([start, *tokens, LinkedToken("")])
    return start.after


def _link(tokens: Sequence[LinkedToken]) -> None:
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
