"""The timings of a turn. Its stages write these, and telemetry reads them."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

now = time.monotonic
"""The clock of every time in the service."""

CLIENT_BUFFER_S = 0.04
"""Audio that is later than this counts as a gap."""


@dataclass(slots=True)
class Stage:
    """Work that happens in bursts: when the first began, when the last ended, and their sum."""

    began_at: float = math.inf
    ended_at: float = -math.inf
    busy_s: float = 0.0
    cpu_s: float | None = None
    """Of the thread that did the work. Far less than `busy_s` means that it was kept waiting."""

    @property
    def has_begun(self) -> bool:
        return self.began_at <= self.ended_at

    def add(self, began_at: float, ended_at: float, share: float = 1.0) -> None:
        self.began_at, self.ended_at = min(self.began_at, began_at), ended_at
        self.busy_s += share * (ended_at - began_at)

    def add_cpu(self, seconds: float) -> None:
        self.cpu_s = (self.cpu_s or 0.0) + seconds

    @contextmanager
    def timed(self) -> Iterator[None]:
        began_at = now()
        try:
            yield
        finally:
            self.add(began_at, now())


@dataclass(slots=True)
class Synthesis(Stage):
    """The passes that made one segment."""

    slot: int = 0
    """Of its first pass."""
    passes: int = 0
    largest_batch: int = 0
    slack_s: float = math.inf
    """The least time by which its audio beat the listener. Infinite if nobody was playing yet."""
    gaps: int = 0
    made_s: float = 0.0

    def add_pass(
        self, began_at: float, ended_at: float, cpu_s: float, slot: int, batch: int
    ) -> None:
        self.add(began_at, ended_at, share=1 / batch)
        self.add_cpu(cpu_s / batch)
        self.slot = self.slot if self.passes else slot
        self.passes += 1
        self.largest_batch = max(self.largest_batch, batch)

    def add_audio(self, seconds: float, slack_s: float) -> None:
        self.made_s += seconds
        self.slack_s = min(self.slack_s, slack_s)
        self.gaps += slack_s < -CLIENT_BUFFER_S


@dataclass(slots=True)
class SegmentTimings:
    """What is recorded about one segment, by each stage that it goes through."""

    queued_at: float
    text: Stage = field(default_factory=Stage)
    written: str = ""
    was_cached: bool = False
    synth: Synthesis = field(default_factory=Synthesis)
    encode: Stage = field(default_factory=Stage)
    send: Stage = field(default_factory=Stage)
    chunks: list[tuple[float, int]] = field(default_factory=list)
    """When each of the first few was sent, and its `end_ms`."""
    audio_s: float = 0.0
    steps: int = 0
    steps_reason: str = ""
