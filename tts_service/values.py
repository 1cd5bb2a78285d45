"""The small frozen values that pass between the stages of a turn."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]
"""Mono audio, with full scale at 1."""

SLOWEST, FASTEST = 0.25, 4.0
"""The range of speeds."""


class Encoding(StrEnum):
    PCM_S16LE = auto()
    WAV = auto()
    MULAW = auto()
    ALAW = auto()
    OGG_OPUS = auto()
    MP3 = auto()
    FLAC = auto()
    AAC = auto()


class TextFormat(StrEnum):
    WRITTEN = auto()
    VERBATIM = auto()
    SSML = auto()


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """How to say a word or phrase. Exactly one of `spoken` and `ipa` is set."""

    written: str
    spoken: str = ""
    ipa: str = ""


@dataclass(frozen=True, slots=True)
class Ordering:
    key: str
    index: int
    owner: str = ""
    """The name of the caller's API key. Each owner has ordering keys of its own."""


@dataclass(frozen=True, slots=True)
class Saying:
    """How one written word is said: "$25," is `Saying("twenty five dollars", ",")`."""

    spoken: str
    punctuation: str = ""
    """The mark after it that shapes the intonation: one of `, ; : . ? !` or nothing."""
    ipa: str = ""
    """If set, the voice says this, and `spoken` is only for show."""


@dataclass(frozen=True, slots=True)
class WrittenWord:
    """A word as the client wrote it. Offsets count code points in the turn's text."""

    text: str
    start: int
    end: int
    saying: Saying


class Ending(Enum):
    """What a passage ends with, which decides the pause after it."""

    NONE = auto()
    """Cut between two words, with more of the clause to come."""
    CLAUSE = auto()
    SENTENCE = auto()
    PARAGRAPH = auto()


@dataclass(frozen=True, slots=True)
class Passage:
    """A sentence or clause, ready to be said. With no words, it is only its pause."""

    text: str
    """The turn's text from `start` to `end`, as written."""
    start: int
    end: int
    words: tuple[WrittenWord, ...]
    ending: Ending
    pause_ms: int | None = None
    """An SSML break, which replaces the pause that `ending` would give."""
    rate: float = 1.0
    volume: float = 1.0

    @property
    def spoken_text(self) -> str:
        return " ".join(word.saying.spoken + word.saying.punctuation for word in self.words)


@dataclass(frozen=True, slots=True)
class FlushPoint:
    """Follows the last passage of the text that came before a flush."""

    text_end: int


@dataclass(frozen=True, slots=True)
class TurnConfig:
    """A checked `SynthesisConfig`, with its defaults resolved."""

    variant: str
    language: str
    encoding: Encoding
    sample_rate: int
    speed: float
    seed: int | None
    variation: float
    text_format: TextFormat
    steps: int
    """Zero: the scheduler chooses."""
    is_batch: bool
    max_lead_ms: int
    ordering: Ordering | None
    idle_flush_ms: int
    sentence_pause_ms: int
    pronunciations: tuple[Pronunciation, ...]
    start_delay_ms: int
    owner: str
    """The name of the caller's API key, to which its cached audio is private."""
