"""The values that pass between the stages of the front end."""

from dataclasses import dataclass, replace

import regex

from tts_service.text.characters import clean, weight
from tts_service.text.types import Ending, WrittenWord

LONGEST_WRITTEN = 300
"""The most written text in one clause or segment, as `characters.weight` measures it."""
LONGEST_SPOKEN = 400
"""The most spoken text in one segment, as `spoken_length` measures it."""
_LETTERS_PER_DIGIT = 8

_SOFT_PAUSE = regex.compile(r"\.\.|[-–—|()]")
_MARK = regex.compile(r"[?!]|[,;:]|(?<!\.)\.(?!\.)")
_has_number_or_symbol = regex.compile(r"[\p{N}\p{S}&%@#/]").search


@dataclass(frozen=True, slots=True)
class Prosody:
    """The rate and volume that SSML asks for, as factors."""

    rate: float = 1.0
    volume: float = 1.0


@dataclass(frozen=True, slots=True)
class Substitute:
    """What to say in place of a word, from a pronunciation or an SSML element."""

    text: str
    ipa: str = ""
    is_spoken_form: bool = False
    """Whether `text` is said as it stands. If not, it is normalized like any other text."""
    own_mark: str = ""
    """Punctuation that is part of the written name, as in "Yahoo!"."""
    role: str = ""
    """Which sound of a heteronym SSML's `w` asks for, by Polly's name: "VB", "SENSE_1"."""

    @staticmethod
    def respelling(text: str) -> "Substitute":
        """A client's respelling. It is normalized only if it has numbers or symbols."""
        text = clean(text).strip(" ,;:.?!")
        return Substitute(text, is_spoken_form=not _has_number_or_symbol(text))

    def possessive(self) -> "Substitute":
        return replace(self, text=self.text + "'s", ipa=possessive_ipa(self.ipa))


@dataclass(frozen=True, slots=True)
class Token:
    """A cleaned word with the punctuation around it. With no core, it is punctuation alone."""

    lead: str
    core: str
    trail: str
    start: int
    end: int
    """`start` and `end` span the core in the turn's text; the outer pair spans all of it."""
    outer_start: int
    outer_end: int
    substitute: Substitute | None = None
    prosody: Prosody = Prosody()

    @property
    def weight(self) -> int:
        """Its length in a clause. A respelling counts, since that is what gets normalized."""
        respelling = self.substitute.text if self.substitute else ""
        return max(weight(self.core), len(respelling)) + len(self.trail) + 1

    def followed_by(self, mark: "Token") -> "Token":
        # The first few marks decide the pause, and a run of them can be endless.
        return replace(self, trail=(self.trail + mark.trail)[:8], outer_end=mark.outer_end)


@dataclass(frozen=True, slots=True)
class Boundary:
    """A forced boundary: one that the layout, the markup or the client asks for."""

    ending: Ending = Ending.NONE
    """The weakest ending that it gives. The punctuation before it may give a stronger one."""
    adds_stop: bool = False
    """Whether to add a period if there is no mark, so that a heading or item sounds finished."""
    pause_ms: int | None = None
    start: int = 0
    end: int = 0
    """Where the break that set `pause_ms` is written."""


@dataclass(frozen=True, slots=True)
class Clause:
    """The tokens that are normalized together."""

    tokens: tuple[Token, ...]
    context: tuple[Token, ...]
    """The last few tokens before it in the same sentence."""
    ending: Ending
    adds_stop: bool = False


@dataclass(frozen=True, slots=True)
class AlignedWord:
    """A verbalized word, with the span and prosody of its token, ready to join a segment."""

    word: WrittenWord
    outer_start: int
    outer_end: int
    prosody: Prosody
    ending: Ending | None = None
    """The clause's ending, on its last word only."""


def intonation_mark(trail: str, *, ends_sentence: bool) -> str:
    """The one mark, if any, that the voice is given for a word's trailing punctuation.

    A period counts only at the end of a sentence: elsewhere it is an abbreviation's.
    """
    if not trail:
        return ""
    marks = _MARK.findall(trail)
    if mark := next((mark for mark in marks if mark != "."), ""):
        return str(mark)
    if ends_sentence:
        return "." if marks or _SOFT_PAUSE.search(trail) else ""
    return "," if _SOFT_PAUSE.search(trail) else ""


def spoken_length(spoken: str) -> int:
    """The length of spoken words, with any digits left for the voice counted as their names.

    espeak silently drops the end of a clause that has too many.
    """
    digits = 0 if spoken.isalpha() else sum(map(str.isdecimal, spoken))
    return len(spoken) + digits * (_LETTERS_PER_DIGIT - 1)


def possessive_ipa(ipa: str) -> str:
    """The phonemes with those of an English "'s" after them. Empty stays empty."""
    return ipa and ipa + ("ɪz" if ipa[-1] in "szʃʒʧʤ" else "s" if ipa[-1] in "ptkfθ" else "z")


def is_full_stop(ending: Ending) -> bool:
    return ending in (Ending.SENTENCE, Ending.PARAGRAPH)


def stronger(first: Ending, second: Ending) -> Ending:
    return first if first.value >= second.value else second
