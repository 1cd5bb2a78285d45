"""The vocabulary of the masker's rules: a construct, what it is masked with, and silent blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, TypeAlias

import regex

from tts_service.text.tokens import Boundary, Prosody, Token

Match: TypeAlias = regex.Match[str]

LINK_TARGET = r"\([^()\]\n]{0,1000}+(?:\([^()\]\n]{0,100}+\)[^()\]\n]{0,100}+)?\)"
"""A pattern for the parentheses after a Markdown link's text."""
_LONGEST_CLOSER = 72


class Block(Protocol):
    """A silent stretch of any length. It is masked as it arrives, and never buffered."""

    def find_end(self, text: str) -> int | None:
        """Given the block's next text, return where in it the block ends, if it does."""


@dataclass(frozen=True, slots=True)
class Mask:
    """What a construct stands for. By default, it is blank."""

    text: str = ""
    """Masked text, which is padded with spaces to the construct's length."""
    event: Token | Boundary | Prosody | None = None
    block: Block | None = None
    """The silent block that the construct opens."""
    is_fence: bool = False
    """Whether it opens or closes a fence whose content is spoken."""


@dataclass(frozen=True, slots=True)
class Pause:
    """A request for a pause, with the values of SSML's `break`."""

    time: str | None = None
    strength: str = "medium"


class Tag(Enum):
    """A construct that `TagReader` reads, since its meaning depends on the tags before it."""

    SINGLE = auto()
    SPAN = auto()
    STRUCK = auto()


class Verdict(Enum):
    UNDECIDED = auto()
    """The text after the construct decides, and has not come yet."""


@dataclass(frozen=True, slots=True)
class Place:
    """Where a construct starts."""

    offset: int
    before: str
    """The last few audible words, with each gap as one space or line feed. At first it is "\\n"."""
    in_fence: bool


Reader: TypeAlias = Callable[[Match, Place], Mask | Pause | Tag | Verdict | None]


class Construct:
    """One piece of markup: a pattern, and how to read a match. The reader's None declines it.

    The masker waits while the text is a prefix of a match. So a pattern has a bounded length, and
    ends in a definite character or a positive lookahead, so that more text cannot change a match.
    """

    def __init__(
        self, first: str, pattern: str, read: Reader | Mask | Tag | None = None, *, after: str = ""
    ) -> None:
        """`first` lists the characters it can start with, and `after` must end `Place.before`."""
        self.first = first
        self.pattern = regex.compile(pattern, regex.VERBOSE | regex.IGNORECASE)
        self.may_follow = ending(after)
        self.read: Reader = read if callable(read) else lambda match, place: read or Mask()


def ending(pattern: str) -> Callable[[str], Match | None]:
    """A test of whether a text ends in the pattern, ignoring case."""
    return regex.compile(rf"(?r)(?:{pattern})", regex.VERBOSE | regex.IGNORECASE).match


class Delimited:
    """A block that ends with the first match of `closer` that `closes` accepts."""

    def __init__(self, closer: str, closes: Callable[[str], bool] = lambda written: True) -> None:
        self._closer = regex.compile(closer)
        self._closes = closes
        self._tail = ""

    def find_end(self, text: str) -> int | None:
        seen = self._tail + text
        for match in self._closer.finditer(seen):
            if self._closes(match[0]):
                return match.end() - len(self._tail)
        self._tail = seen[-_LONGEST_CLOSER:]
        return None


class Bracketed:
    """A block that ends when its brackets balance, as JSON does, or at a blank line."""

    def __init__(self, opening: str = "") -> None:
        self._depth = 0
        self._in_string = False
        self._previous = ""
        self.find_end(opening)

    def find_end(self, text: str) -> int | None:
        for end, character in enumerate(text, 1):
            previous, self._previous = self._previous, character
            if previous == character == "\n":
                return end
            if previous == "\\":
                self._previous = ""
            elif character == '"':
                self._in_string = not self._in_string
            elif character in "[{]}" and not self._in_string:
                self._depth += 1 if character in "[{" else -1
                if self._depth <= 0:
                    return end
        return None
