"""The scheduler's state: playback sessions, their requests, and each request's queue.

A `QueuedSegment` is one segment and its audio. A `Request` is one turn: a queue of segments. A
`PlaybackSession` is the requests that one listener hears in order: one as a rule, or several when
their calls share an ordering key.

Code outside this package may read a request and its segments. Only the scheduler changes them.
"""

import logging
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Literal

import numpy as np

from tts_service.audio.types import Encoding, Samples
from tts_service.engines.protocol import Alignment, AudioChunk, Job, SynthesisInput, Voice, WorkItem
from tts_service.scheduler.clock import PlaybackClock
from tts_service.scheduler.costs import JobCost, Ratio, VoiceCosts
from tts_service.telemetry.timings import SegmentTimings
from tts_service.text.types import FlushPoint, TextSegment

log = logging.getLogger(__name__)

MISSING_TURN_S = 1.0
"""How long a turn is assumed to last while its call has not arrived."""
_LAST_WORDS_S = 0.5
"""What is taken to be left of a segment that has outlasted its estimate."""
_SHORTEST_SHARE = 0.5
"""A segment of unknown length is taken to last at least this part of its estimate."""
_COSTLY_ENCODING = 0.001
"""CPU seconds for a second of audio. Below this, passing a slot on would cost as much."""
_NO_SAMPLES: Samples = np.zeros(0, np.float32)


@dataclass(frozen=True, slots=True)
class Ordering:
    """A call's position among the calls that one listener hears."""

    key: str
    index: int
    owner: str = ""
    """The name of the caller's API key. Each owner has ordering keys of its own."""


@dataclass(frozen=True, slots=True)
class SchedulingParams:
    """How a turn asks to be scheduled."""

    owner: str = ""
    """The name of the caller's API key."""
    is_batch: bool = False
    """Batch priority: nobody is listening, so the turn takes the time that is spare."""
    is_unary: bool = False
    max_wait_s: float = 0.0
    deadline: float = math.inf
    """When its call ends, finished or not."""
    encoding: Encoding = Encoding.PCM_S16LE
    sample_rate: int = 0
    max_lead_s: float = math.inf
    """Synthesis pauses when the listener has this much audio buffered."""
    start_delay_s: float = 0.0
    steps: int = 0
    """Zero: the scheduler chooses."""
    ordering: Ordering | None = None

    @property
    def kind(self) -> Literal["batch", "unary", "stream"]:
        return "batch" if self.is_batch else "unary" if self.is_unary else "stream"


class StepReason(StrEnum):
    """Why a segment got its number of steps."""

    PINNED = auto()
    BATCH = auto()
    CACHED = auto()
    CEILING = auto()
    DEADLINE = auto()
    LOAD = auto()


@dataclass(frozen=True, slots=True)
class StepPlan:
    """The numbers of steps that a segment may get."""

    floor: int
    ceiling: int
    counts: Sequence[int]
    """Those that would do, fewest first."""
    reason: StepReason | None = None
    """None until the count is settled, just before the first step."""


@dataclass(eq=False, slots=True)
class QueuedSegment:
    """One segment's audio and the pause after it: filled by passes, and read by its turn."""

    request: "Request"
    source: TextSegment | FlushPoint
    """A flush point has no audio. It only holds its place in the queue."""
    synthesis_input: SynthesisInput
    timings: SegmentTimings
    submitted_at: float
    characters: float = 0.0
    """The text's length divided by the speed, from which the audio's length is estimated."""
    pause: int = 0
    """In samples, like `made` and `sent`."""
    steps: StepPlan | None = None

    job: Job | None = None
    """None once nothing more will be made."""
    twins: list["QueuedSegment"] = field(default_factory=list)
    """The equal segments in flight, itself among them. See `twins.py`."""
    twin_key: Hashable = None
    upcoming: Sequence[WorkItem] = ()
    has_begun: bool = False
    """Its job has had a pass, and so holds its memory."""
    running: bool = False
    runs_alone: bool = False
    """It was in a batch that failed, and may be the cause."""
    needed_at: float = math.inf
    """When a playing listener needs the audio of the pass that is running."""
    cost: JobCost = field(default_factory=JobCost)
    """So far. Twins have one between them."""

    alignment: Alignment | None = None
    audio: Samples = field(default_factory=lambda: _NO_SAMPLES)
    made: int = 0
    sent: int = 0
    is_complete: bool = False
    """All of its audio has been made."""
    error: Exception | None = None

    @property
    def unsent_s(self) -> float:
        return (self.made - self.sent) / self.request.sample_rate

    @property
    def unmade_s(self) -> float:
        if self.alignment is None:
            return self._estimate_unmade_s(1.0)
        return (len(self.audio) - self.made) / self.request.sample_rate

    @property
    def least_unmade_s(self) -> float:
        """For the deadline of what follows it, which must hold even if it ends early."""
        if self.alignment is None and self.request.voice.info.is_autoregressive:
            return self._estimate_unmade_s(_SHORTEST_SHARE)
        return self.unmade_s

    @property
    def is_sent(self) -> bool:
        return self.is_complete and self.sent == self.made

    @property
    def can_be_read(self) -> bool:
        """Whether its turn has something to do with it, with no further pass."""
        return self.made > self.sent or self.is_complete or self.error is not None

    @property
    def runnable_at(self) -> float:
        """Since when it has been queued with room to run."""
        return max(self.submitted_at, self.request.session.restarted_at)

    @property
    def is_borrowed(self) -> bool:
        """Whether another listener's room covers the making of it."""
        first = self.twins[0] if self.twins else self
        return first is not self and first.request.has_room and not first.request.params.is_batch

    def start_job(self, synthesis_input: SynthesisInput) -> None:
        """Start a job for it and its twins, in place of any that they have."""
        job = self.request.voice.start(synthesis_input)
        upcoming = job.upcoming()
        for twin in self.twins:
            twin.close_job()
            twin.synthesis_input, twin.job, twin.upcoming = synthesis_input, job, upcoming

    def close_job(self) -> None:
        """The one place where the scheduler lets go of a job. No pass may be running it."""
        job, self.job, self.upcoming = self.job, None, ()
        if job is not None and not any(twin.job is job for twin in reversed(self.twins)):
            try:
                job.close()
            except Exception:  # Other turns' jobs are still to be closed, or run.
                log.exception("a job of %s failed to close", self.request.voice.info.name)

    def receive(self, chunk: AudioChunk, upcoming: Sequence[WorkItem] = ()) -> None:
        end = self.made + len(chunk.samples)
        if chunk.alignment is not None:
            self.alignment = chunk.alignment
            self._resize(chunk.alignment.length + self.pause)
        elif end > len(self.audio) and self.request.voice.info.is_autoregressive:
            self._resize(2 * end)
        self.audio[self.made : end] = chunk.samples
        self.made, self.upcoming = end, upcoming
        if not self.upcoming:
            if self.alignment is None or self.made != self.alignment.length:
                raise ValueError(f"the job made {self.made} samples for {self.alignment}")
            self.made, self.is_complete = len(self.audio), True
            self.close_job()

    def fail(self, error: Exception) -> None:
        self.error = error
        self.close_job()

    def _estimate_unmade_s(self, share: float) -> float:
        estimate_s = share * self.characters * self.request.costs.audio_per_character.value
        if not self.made:
            return estimate_s
        return max(estimate_s - self.made / self.request.sample_rate, _LAST_WORDS_S)

    def _resize(self, length: int) -> None:
        made, self.audio = self.audio[: self.made], np.zeros(length, np.float32)
        self.audio[: self.made] = made


@dataclass(eq=False, slots=True)
class Request:
    """One turn, as the scheduler sees it."""

    voice: Voice[Any]
    costs: VoiceCosts
    """One object for all the voices whose jobs can share a batch."""
    encoding_cost: Ratio
    params: SchedulingParams
    session: "PlaybackSession"
    index: int
    opened_at: float
    wake: Callable[[], None]
    """Tells the turn that something it may be waiting for has changed."""
    segments: deque[QueuedSegment] = field(default_factory=deque)
    held_characters: float = 0.0
    """Text that has arrived but is not yet queued, in the unit of `QueuedSegment.characters`."""
    last_text_at: float = -math.inf
    """When text last arrived, as long as more may follow."""
    is_admitted: bool = False
    """It has had room, and so can no longer be refused."""
    has_room: bool = False
    is_resuming: bool = False
    """Its listener had been admitted before it last asked for room."""
    asked_at: float = math.inf
    gives_up_at: float = math.inf
    """When its wait for room ends in a refusal."""
    is_closed: bool = False
    served_at: float = -math.inf

    @property
    def sample_rate(self) -> int:
        return self.voice.info.sample_rate

    @property
    def held_s(self) -> float:
        return self.held_characters * self.costs.audio_per_character.value

    @property
    def unsent_s(self) -> float:
        return sum(segment.unsent_s for segment in self.segments)

    @property
    def expects_text(self) -> bool:
        return self.last_text_at > -math.inf

    @property
    def to_make_s(self) -> float:
        """The audio that is still to be made on its account."""
        return self.held_s + sum(each.unmade_s for each in self.segments if not each.is_borrowed)

    @property
    def work_s(self) -> float:
        """Slot seconds for all the text that it has."""
        return self.to_make_s * (self.costs.per_audio_second.value + self.encoding_cost.value)

    @property
    def in_synthesis(self) -> int:
        return sum(each.job is not None and not each.is_borrowed for each in self.segments)

    @property
    def is_costly_to_encode(self) -> bool:
        return self.encoding_cost.value > _COSTLY_ENCODING

    def costs_no_more_than(self, other: "Request") -> bool:
        """For a second of audio."""
        return (
            self.costs.per_audio_second.value <= other.costs.per_audio_second.value
            and self.encoding_cost.value <= other.encoding_cost.value
            and self.params.steps <= other.params.steps
        )

    @property
    def is_head(self) -> bool:
        """Whether every earlier turn of its session has ended."""
        return self.index == self.session.head_index

    @property
    def is_paused(self) -> bool:
        return self.session.clock.paused

    def is_playing(self, now: float) -> bool:
        return self.session.clock.is_running(now)

    def underrun_at(self, now: float) -> float:
        return self.session.clock.underrun_at(now)

    def buffered_s(self, now: float) -> float:
        """Audio that the listener has been sent and has not yet played."""
        return self.session.clock.buffered_s(now)

    def audio_ahead_s(self, now: float) -> float:
        """The buffered audio, plus all that is queued up to the end of this request's queue."""
        queued = sum(
            segment.unsent_s + segment.unmade_s
            for request in self.session.requests.values()
            if request.index <= self.index
            for segment in request.segments
        )
        return self.buffered_s(now) + queued


class PlaybackSession:
    """The turns that one listener hears in order, and where that listener is in them."""

    def __init__(self, now: float, key: str = "", owner: str = "") -> None:
        self.key = key
        self.owner = owner
        self.clock = PlaybackClock(now)
        self.requests: dict[int, Request] = {}
        self.head_index = 0
        """The one index that may send audio."""
        self.head_since = now
        self.head_start = 0.0
        """Where on the clock the head's audio begins."""
        self.ended_early: set[int] = set()
        """Indexes past the head whose turns are already over."""
        self.restarted_at = now
        """When it last got room after having none."""
        self.not_before = -math.inf
        """Cached: the earliest time at which one of its segments can run. Most sessions have
        nothing to run at any moment, and scheduling skips them."""

    def restart(self, now: float) -> None:
        """It has room again. The time that it waited gives it no claim over other listeners."""
        self.restarted_at = now
        self.clock.resume_no_earlier_than(now)

    def end_turn(self, index: int, now: float) -> None:
        """Retire an index for good. If it was the head, the next open index takes over."""
        self.ended_early.add(index)
        if index != self.head_index:
            return
        while self.head_index in self.ended_early:
            self.ended_early.remove(self.head_index)
            self.head_index += 1
        self.head_since, self.head_start = now, self.clock.sent
        self.clock.begin_turn(now)

    def backlog(self) -> Iterator[tuple[QueuedSegment, float]]:
        """Each admitted segment, with the seconds of unsent audio before its next sample."""
        ahead, expected = 0.0, self.head_index
        for index in sorted(self.requests):
            request = self.requests[index]
            if not request.is_admitted:
                continue
            ahead += MISSING_TURN_S if index > expected else 0.0
            expected = index + 1
            for segment in request.segments:
                ahead += segment.unsent_s
                yield segment, ahead
                ahead += segment.least_unmade_s
            ahead += request.held_s
