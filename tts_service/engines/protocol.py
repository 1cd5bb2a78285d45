"""The engine protocol: what the scheduler needs from a voice, whatever model is behind it.

A voice makes a job for each segment, and advances jobs by one work item at a time. Between work
items a job is inert data, so it can be paused, reordered, batched or closed. A voice says how
large a work item is, never how long it takes: the scheduler measures that on the running machine.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from tts_service.audio.types import Samples
from tts_service.text.types import SpokenWord


@dataclass(frozen=True, slots=True)
class VoiceInfo:
    name: str
    engine: str
    sample_rate: int
    languages: tuple[str, ...]
    """BCP 47 tags, the voice's own first. Empty: any."""
    variants: tuple[str, ...] = ()
    """Speakers or styles. An input names one of these exactly, or none for the default."""
    takes_blends: bool = False
    """An input may also name a blend of variants, as `blends.py` writes it."""
    has_word_timing: bool = False
    has_phoneme_timing: bool = False
    takes_ipa: bool = False
    has_phonemes_of: Callable[[str], bool] = field(default=bool, compare=False, repr=False)
    """Whether it has every phoneme of some IPA. Called on the event loop."""
    reads_any_script: bool = False
    """It can say Chinese or Arabic words inside English text, so they are left as written."""
    takes_seed: bool = True
    takes_variation: bool = True
    max_steps: int = 0
    """Zero for a voice without steps."""
    takes_clauses: bool = False
    """Its first audio waits for much work on the whole segment, so a segment is only a clause."""
    renders_whole: bool = False
    """It has no audio until a segment is done."""
    is_autoregressive: bool = False
    """It learns a segment's length only at the end, so the alignment follows the audio. It has no
    word timing."""
    is_cloned: bool = False
    """It, or one of its variants, imitates a recording that the operator gave it."""
    approximates: bool = False
    """It streams a sound that is close to its model's own, unless an input `is_exact`."""
    sentence_pause_ms: int = 0
    """The silence that, added to the model's own, makes a natural pause between sentences."""
    device: str = "cpu"
    max_batch: int = 1
    """The most jobs that one forward pass can advance."""
    max_threads: int = 1
    """The most intra-op threads that a pass can use. Each one beyond the first takes a slot."""
    job_bytes: int = 0
    """The most memory that a job holds from its first pass until it is closed, as for a KV cache.
    Zero if that is too little to budget."""
    model: str = ""
    """If set, voices with the same value share one model, which runs one pass at a time. Such a
    batch may hold the jobs of any of them, and is given to one of them to advance."""
    is_reentrant: bool = False
    """Its shared `model` can run passes in several slots at once after all."""

    def can_say(self, ipa: str) -> bool:
        return self.takes_ipa and self.has_phonemes_of(ipa)


@dataclass(frozen=True, slots=True)
class SynthesisInput:
    """Everything that decides how one segment sounds in a given voice."""

    words: tuple[SpokenWord, ...]
    variant: str = ""
    speed: float = 1.0
    variation: float = 1.0
    seed: int | None = None
    """None: any rendering."""
    language: str = ""
    """A BCP 47 tag, or nothing if neither the request nor the voice names one."""
    steps: int = 0
    """From 1 to `max_steps` for a voice with steps. Each is one work item of the kind `STEP`."""
    wants_phonemes: bool = False
    """Whether the alignment is to have them. It does not change the sound."""
    is_exact: bool = False
    """For a voice that `approximates`: nobody is waiting, so it need not."""


STEP = "step"


@dataclass(frozen=True, slots=True)
class WorkItem:
    """The unit of scheduling: a part of a job that runs without a break."""

    kind: str
    """Work items of one model and kind can share a batch."""
    size: float
    """In any unit, as long as the cost of its kind is close to linear in it."""


@dataclass(frozen=True, slots=True)
class PhonemeSpan:
    """A phoneme, and its position in samples from the start of its segment."""

    ipa: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Alignment:
    """A segment's length and the position of its words, in samples from its start."""

    length: int
    word_spans: tuple[tuple[int, int], ...] = ()
    """One for each word, in order and without overlap. Empty for a voice without word timing."""
    phonemes: tuple[tuple[PhonemeSpan, ...], ...] = ()
    """Those of each word, in order and inside its span. May be empty unless they are wanted."""


@dataclass(frozen=True, slots=True)
class AudioChunk:
    """The result of one work item. A job's chunks add up to the length of its alignment."""

    samples: Samples
    """At the voice's steady level. May be empty."""
    alignment: Alignment | None = None
    """Given once, no later than with the first samples. A voice that `is_autoregressive` gives it
    with the last chunk instead."""


class Job(Protocol):
    """An engine's state for one segment.

    Both methods are called on the event loop, and never while the job is being advanced.
    """

    def upcoming(self) -> Sequence[WorkItem]:
        """The work items from now until the next audio, estimated. Empty once the job is done."""

    def close(self) -> None:
        """Free the job's state. Called once for every job: finished, failed or cancelled."""


JobT = TypeVar("JobT", bound=Job)


class Voice(Protocol[JobT]):
    @property
    def info(self) -> VoiceInfo: ...

    @property
    def sample_input(self) -> SynthesisInput:
        """A few seconds of ordinary speech in the voice's language, to warm up with."""

    def start(self, synthesis_input: SynthesisInput) -> JobT:
        """Make a job without doing any of its work. Called on the event loop."""

    def advance(self, jobs: Sequence[JobT], threads: int = 1) -> Sequence[AudioChunk]:
        """Run the next work item of each job in one pass. Called from several slots at once.

        If a pass over several jobs raises, it leaves them unchanged, and each is retried alone.
        A `TurnError` reaches the caller as it is; anything else becomes an engine fault.
        """
