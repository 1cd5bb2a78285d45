"""The values that the text front end takes and returns."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class TextFormat(StrEnum):
    """How a turn's text is interpreted: as prose or Markdown, left as it is, or as SSML."""

    WRITTEN = auto()
    VERBATIM = auto()
    SSML = auto()


@dataclass(frozen=True, slots=True)
class TextLimits:
    """The operator's limits that the front end enforces."""

    ssml_depth: int
    """How deeply elements may nest."""
    ssml_break_s: float
    """The longest single break."""
    ssml_silence_s: float
    """The most that one turn's breaks may add up to."""


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """How to say a word or phrase. Exactly one of `spoken` and `ipa` is set."""

    written: str
    spoken: str = ""
    ipa: str = ""
    match_case: bool = False
    language: str = ""
    """If set, it applies only to turns in this language, or in a variety of it."""


@dataclass(frozen=True, slots=True)
class IpaHint:
    """Built-in phonemes for an English word that espeak may say wrongly, in espeak's spelling.

    Unlike a client's IPA, it is only advice: a voice that cannot say it reads the word as usual.
    """

    word: str
    """The part of `SpokenWord.spoken` that is meant, in any case: "lead" in "lead-free"."""
    american: str
    british: str
    """With "a" for the vowel of "bath". Empty if only the American sound is known."""


@dataclass(frozen=True, slots=True)
class SpokenWord:
    """How one written word is said: "$25," is `SpokenWord("twenty five dollars", ",")`."""

    spoken: str
    punctuation: str = ""
    """The mark after it that shapes the intonation: one of `, ; : . ? !` or nothing."""
    ipa: str = ""
    """Phonemes that the voice says in place of `spoken`, if set."""
    hint: IpaHint | None = None


@dataclass(frozen=True, slots=True)
class WrittenWord:
    """A word as the client wrote it. Offsets count code points in the turn's text."""

    text: str
    start: int
    end: int
    spoken_word: SpokenWord


class Ending(Enum):
    """What a segment ends with, which decides the pause after it."""

    NONE = auto()
    """A split between two words, with more of the clause to come."""
    CLAUSE = auto()
    SENTENCE = auto()
    PARAGRAPH = auto()


@dataclass(frozen=True, slots=True)
class TextSegment:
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
        return " ".join(
            word.spoken_word.spoken + word.spoken_word.punctuation for word in self.words
        )


@dataclass(frozen=True, slots=True)
class FlushPoint:
    """A marker that follows the last segment of the text written before a flush."""

    text_end: int
