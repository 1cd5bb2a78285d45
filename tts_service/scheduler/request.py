"""The scheduler's picture of its work.

A task is one segment, a request is one turn's tasks in order, and a listener is whoever hears the
requests: one request as a rule, or several in a row when their calls share an ordering key.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.protocol import Alignment, AudioChunk, Job, SynthesisInput, Voice, WorkItem
from tts_service.scheduler.clock import PlaybackClock
from tts_service.scheduler.costs import VoiceCosts
from tts_service.telemetry.timings import Synthesis

MISSING_TURN_S = 1.0
"""How long a turn is taken to last while its call has not arrived."""


class StepReason(StrEnum):
    PINNED = auto()
    BATCH = auto()
    CACHED = auto()
    CEILING = auto()
    DEADLINE = auto()
    LOAD = auto()


@dataclass(slots=True)
class Steps:
    floor: int
    ceiling: int
    reason: StepReason | None = None
    """Why the input has the count that it has. None: that is still open."""


@dataclass(eq=False, slots=True)
class QueuedSegment:
    """One segment's audio and the pause after it, filled from one end and sent from the other."""

    request: "Request"
    synthesis_input: SynthesisInput
    job: Job | None
    """None once nothing is left to make."""
    characters: float
    """The written length divided by the speed, which foretells the length of the audio."""
    pause: int
    submitted_at: float
    steps: Steps | None = None
    upcoming: Sequence[WorkItem] = ()
    alignment: Alignment | None = None
    audio: Samples = field(default_factory=lambda: np.zeros(0, np.float32))
    made: int = 0
    sent: int = 0
    running: bool = False
    runs_alone: bool = False
    """Was in a pass that failed, and may be the cause."""
    error: Exception | None = None
    synth: Synthesis = field(default_factory=Synthesis)
    needed_at: float = math.inf
    """When a playing listener needs the audio of the pass that is running."""
    least_cost_s: float = 0.0
    """What it has cost so far, in the terms of `VoiceCosts.per_audio_second`."""

    def __post_init__(self) -> None:
        self.upcoming = self.job.upcoming() if self.job else ()

    @property
    def unsent_s(self) -> float:
        return (self.made - self.sent) / self.request.sample_rate

    @property
    def unmade_s(self) -> float:
        if self.alignment is None:
            return self.characters * self.request.costs.audio_per_character.value
        return (len(self.audio) - self.made) / self.request.sample_rate

    @property
    def is_sent(self) -> bool:
        return self.job is None and self.sent == self.made

    def settle_steps(self, steps: Steps, count: int, reason: StepReason) -> None:
        if count != self.synthesis_input.steps:
            self.synthesis_input = replace(self.synthesis_input, steps=count)
            self.job = self.request.voice.start(self.synthesis_input)
            self.upcoming = self.job.upcoming()
        steps.reason = reason

    def receive(self, chunk: AudioChunk) -> None:
        if chunk.alignment is not None:
            self.alignment = chunk.alignment
            self.audio = np.zeros(chunk.alignment.length + self.pause, np.float32)
        end = self.made + len(chunk.samples)
        self.audio[self.made : end] = chunk.samples
        self.made = end
        self.upcoming = self.job.upcoming() if self.job else ()
        if not self.upcoming:
            if self.alignment is None or self.made != self.alignment.length:
                raise ValueError(f"the job made {self.made} samples for {self.alignment}")
            self.job, self.made = None, len(self.audio)

    def fail(self, error: Exception) -> None:
        self.job, self.upcoming, self.error = None, (), error


@dataclass(frozen=True, slots=True)
class SchedulingParams:
    """How a turn asks to be scheduled."""

    is_batch: bool = False
    max_lead_s: float = math.inf
    start_delay_s: float = 0.0
    effort: float = 1.0
    """Its cost as a multiple of the least possible: more than 1 if it pins more steps."""


@dataclass(eq=False, slots=True)
class Request:
    voice: Voice[Any]
    costs: VoiceCosts
    """One object for all the voices whose jobs can share a pass."""
    params: SchedulingParams
    listener: "PlaybackSession"
    index: int
    opened_at: float
    wake: Callable[[], None]
    """Tells the turn that something it may be waiting for has changed."""
    tasks: deque[QueuedSegment] = field(default_factory=deque)
    held_characters: float = 0.0
    """Text that has arrived but is not yet a task, in the unit of `QueuedSegment.characters`."""
    last_text_at: float = -math.inf
    """When text last arrived, as long as more may follow."""
    admitted: bool = False
    served_at: float = -math.inf

    @property
    def sample_rate(self) -> int:
        return self.voice.info.sample_rate

    @property
    def held_s(self) -> float:
        return self.held_characters * self.costs.audio_per_character.value

    @property
    def unsent_s(self) -> float:
        return sum(task.unsent_s for task in self.tasks)

    @property
    def unmade_s(self) -> float:
        return self.held_s + sum(task.unmade_s for task in self.tasks)

    @property
    def is_head(self) -> bool:
        """Whether every earlier turn of its listener has ended."""
        return self.index == self.listener.next_index

    def runway(self, now: float) -> float:
        """Seconds until the listener has heard all of this request's tasks."""
        queued = sum(
            task.unsent_s + task.unmade_s
            for request in self.listener.requests.values()
            if request.index <= self.index
            for task in request.tasks
        )
        return self.listener.clock.lead(now) + queued

    def add(self, task: QueuedSegment) -> None:
        self.tasks.append(task)
        self.listener.mark_dirty()

    def send(self, task: QueuedSegment, most: int, now: float) -> Samples:
        """Take up to `most` samples for the listener, and wind its clock by them."""
        samples = task.audio[task.sent : min(task.made, task.sent + most)]
        task.sent += len(samples)
        self.listener.clock.send(len(samples) / self.sample_rate, now)
        self.listener.mark_dirty()
        return samples

    def report(self, played_s: float, paused: bool, now: float) -> None:
        # A turn that has sent nothing cannot know where the turn before it has got to.
        if self.is_head:
            self.listener.clock.report(self.listener.turn_start + played_s, paused, now)
            self.listener.mark_dirty()


class PlaybackSession:
    def __init__(self, now: float, key: str = "", owner: str = "") -> None:
        self.key = key
        self.owner = owner
        self.clock = PlaybackClock(now)
        self.requests: dict[int, Request] = {}
        self.next_index = 0
        """The index that has the floor."""
        self.floor_since = now
        self.turn_start = 0.0
        """Where on the clock the turn that has the floor begins."""
        self.ended_early: set[int] = set()
        self.not_before = -math.inf
        """None of its tasks can run before this, unless something stirs it. Most listeners are
        resting at any moment, and are then passed over."""

    def mark_dirty(self) -> None:
        self.not_before = -math.inf

    def backlog(self) -> Iterator[tuple[QueuedSegment, float]]:
        """Each admitted task, with the seconds of unsent audio that precede its next sample."""
        ahead, expected = 0.0, self.next_index
        for index in sorted(self.requests):
            request = self.requests[index]
            if not request.admitted:
                continue
            ahead += MISSING_TURN_S if index > expected else 0.0
            expected = index + 1
            for task in request.tasks:
                ahead += task.unsent_s
                yield task, ahead
                ahead += task.unmade_s
            ahead += request.held_s
