"""What the scheduler needs from a voice, whatever model is behind it.

A voice turns a script into a job, and advances jobs by one quantum at a time. Between quanta a
job is inert data, so it can be paused, reordered, batched or dropped. A voice says how large a
quantum is, never how long it takes: the scheduler measures that on the running machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from tts_service.values import Samples, Saying


@dataclass(frozen=True, slots=True)
class VoiceInfo:
    name: str
    engine: str
    sample_rate: int
    languages: tuple[str, ...]
    """BCP 47 tags, the voice's own first. Empty: any."""
    variants: tuple[str, ...] = ()
    """Speakers or styles. A script names one of these exactly, or none for the default."""
    has_word_timing: bool = False
    takes_ipa: bool = False
    takes_seed: bool = True
    takes_variation: bool = True
    max_steps: int = 0
    """Zero for a voice without steps."""
    streams_by_clause: bool = False
    """It has no audio until a segment is done, so it is given clauses rather than sentences."""
    sentence_pause_ms: int = 0
    """The silence that, added to the model's own, makes a natural pause between sentences."""
    device: str = "cpu"
    max_batch: int = 1
    """The most jobs that one pass can advance."""
    model: str = ""
    """If set, voices with the same value share one model, which runs one pass at a time. Such a
    pass may hold the jobs of any of them, and is given to one of them to advance."""


@dataclass(frozen=True, slots=True)
class Script:
    """Everything that decides how one segment sounds in a given voice."""

    sayings: tuple[Saying, ...]
    variant: str = ""
    speed: float = 1.0
    variation: float = 1.0
    seed: int | None = None
    """None: any rendering."""
    language: str = ""
    """A BCP 47 tag, or nothing if neither the request nor the voice names one."""
    steps: int = 0
    """From 1 to `max_steps` for a voice with steps. Each is one quantum of the kind `STEP`."""


STEP = "step"


@dataclass(frozen=True, slots=True)
class Quantum:
    """A piece of work that runs without a break."""

    kind: str
    """Quanta of one voice and kind can share a pass."""
    size: float
    """In any unit, as long as the cost of its kind is close to linear in it."""


@dataclass(frozen=True, slots=True)
class Outline:
    """The shape of a segment's audio, in samples from its start."""

    length: int
    word_spans: tuple[tuple[int, int], ...] = ()
    """One per saying, in order and without overlap. Empty for a voice without word timing."""


@dataclass(frozen=True, slots=True)
class Piece:
    """What one quantum made. A job's pieces, joined, are exactly as long as its outline says."""

    samples: Samples
    """At the voice's steady level. May be empty."""
    outline: Outline | None = None
    """Given once, no later than with the first samples."""


class Job(Protocol):
    def upcoming(self) -> Sequence[Quantum]:
        """The quanta from now until the next audio, estimated. Empty once the job is done.

        Called on the event loop, and never while the job is being advanced.
        """


JobT = TypeVar("JobT", bound=Job)


class Voice(Protocol[JobT]):
    @property
    def info(self) -> VoiceInfo: ...

    @property
    def sample_script(self) -> Script:
        """A few seconds of ordinary speech in the voice's language, to warm up with."""

    def start(self, script: Script) -> JobT:
        """Make a job without doing any of its work. Called on the event loop."""

    def advance(self, jobs: Sequence[JobT]) -> Sequence[Piece]:
        """Run the next quantum of each job in one pass. Called from several slots at once.

        If a pass over several jobs raises, it leaves them unchanged, and each is retried alone.
        A `TurnError` reaches the caller as it is; anything else becomes an engine fault.
        """


WIDE_SLOTS = 2


class Widens(Protocol):
    """A voice that can hurry a first sound by borrowing an idle slot's core."""

    def advance_wide(self, job: Any) -> Piece:
        """Like `advance` for one job, on `WIDE_SLOTS` threads."""
