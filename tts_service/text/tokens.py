"""What passes between the stages of the reader."""

from dataclasses import dataclass, replace

from tts_service.values import Ending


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


def stronger(first: Ending, second: Ending) -> Ending:
    return first if first.value >= second.value else second
