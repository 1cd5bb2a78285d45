"""What passes between the stages of the front end."""

from dataclasses import dataclass, replace

import regex

from tts_service.text.characters import clean
from tts_service.text.types import Ending

_has_figure = regex.compile(r"[\p{N}\p{S}&%@#/]").search


@dataclass(frozen=True, slots=True)
class Prosody:
    rate: float = 1.0
    volume: float = 1.0


@dataclass(frozen=True, slots=True)
class Substitute:
    """What to say in place of a word, from a pronunciation or an SSML element."""

    text: str
    ipa: str = ""
    is_spoken_form: bool = False
    """Otherwise `text` is normalized like any other."""
    own_mark: str = ""
    """Punctuation that is part of the written name, as in "Yahoo!"."""

    @staticmethod
    def respelling(text: str) -> "Substitute":
        """Letters stay as the client spelled them; only figures and symbols need normalizing."""
        text = clean(text).strip(" ,;:.?!")
        return Substitute(text, is_spoken_form=not _has_figure(text))

    def possessive(self) -> "Substitute":
        ipa = self.ipa
        if ipa:
            ipa += "ɪz" if ipa[-1] in "szʃʒʧʤ" else "s" if ipa[-1] in "ptkfθ" else "z"
        return replace(self, text=self.text + "'s", ipa=ipa)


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

    def followed_by(self, mark: "Token") -> "Token":
        # The first few marks decide the pause, and a run of them can be endless.
        return replace(self, trail=(self.trail + mark.trail)[:8], outer_end=mark.outer_end)


@dataclass(frozen=True, slots=True)
class Boundary:
    """A cut that the layout, the markup or the client asks for."""

    ending: Ending = Ending.NONE
    """The least that it is. The punctuation before it may make it more."""
    adds_stop: bool = False
    """A heading or list item sounds finished though no mark says so."""
    pause_ms: int | None = None
    start: int = 0
    end: int = 0
    """Where the break that set `pause_ms` is written."""


@dataclass(frozen=True, slots=True)
class Clause:
    """The tokens that are normalized together."""

    tokens: tuple[Token, ...]
    context: tuple[Token, ...]
    """What came just before in the same sentence."""
    ending: Ending
    adds_stop: bool = False


def is_full_stop(ending: Ending) -> bool:
    return ending in (Ending.SENTENCE, Ending.PARAGRAPH)


def stronger(first: Ending, second: Ending) -> Ending:
    return first if first.value >= second.value else second
