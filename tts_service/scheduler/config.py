"""The scheduler's settings."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

PRESETS = {
    "default": "10:12,25:16,50:20,100:24,32",
    "fast": "10:6,25:10,50:14,16",
}
DEFAULT_MIN_STEPS = 12
DEFAULT_KV_CACHE_MB = 2048


@dataclass(frozen=True, slots=True)
class StepTable:
    """The most steps worth spending on a segment, by its length in spoken characters."""

    rows: tuple[tuple[int, int], ...]
    """Pairs of "up to this many characters" and steps, shortest first."""
    beyond: int

    @classmethod
    def parse(cls, text: str) -> "StepTable":
        """From a preset's name, or text like "10:6,25:10,16"."""
        *pairs, beyond = PRESETS.get(text, text).split(",")
        try:
            cells = (pair.split(":") for pair in pairs)
            table = cls(tuple((int(length), int(steps)) for length, steps in cells), int(beyond))
        except ValueError:
            raise ValueError(
                f"expected {', '.join(PRESETS)}, or CHARACTERS:STEPS pairs followed by the steps "
                f"for longer segments, such as {PRESETS['fast']}"
            ) from None
        if min(table.beyond, *itertools.chain(*table.rows), 1) < 1:
            raise ValueError("lengths and steps must be at least 1")
        if any(a[0] >= b[0] for a, b in itertools.pairwise(table.rows)):
            raise ValueError("lengths must rise from left to right")
        return table

    def ceiling(self, characters: int) -> int:
        return next((steps for length, steps in self.rows if characters <= length), self.beyond)


DEFAULT_TABLE = StepTable.parse("default")


@dataclass(frozen=True, slots=True)
class SchedulerConfig:
    slots: Mapping[str, int]
    """By device: how many passes can run on it at once."""
    first_audio_s: float = 0.1
    """The target for a turn's first audio."""
    step_table: StepTable = DEFAULT_TABLE
    min_steps: int = DEFAULT_MIN_STEPS
    kv_cache_bytes: int = DEFAULT_KV_CACHE_MB * 2**20
    """On each device, the most memory that jobs may hold. See `memory.py`."""
    utilization: float = 0.7
    """The part of the slots' time that admission hands out. The rest absorbs bursts."""
    text_kept_s: float = 3.0
    """How long a listener with nothing to hear keeps its room after its last text or call."""
    pause_kept_s: float = 30.0
    """How long a listener keeps its room while it is paused, or is not reading."""
    max_unsent_s: float = 30.0
    """Synthesis stops this far ahead of a client that is not reading."""
    missing_index_wait_s: float = 10.0
    """How long a call waits for an earlier index of its ordering key to arrive."""
    max_ordering_keys: int = 10_000

    @property
    def patience_s(self) -> float:
        """First audio that takes longer than this is far too late."""
        return 4 * self.first_audio_s
