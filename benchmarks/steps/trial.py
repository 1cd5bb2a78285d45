"""The step policies, and the results of one policy under one load."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.results import percentile_cell
from tts_service.scheduler.config import DEFAULT_MIN_STEPS, SchedulerConfig, StepTable
from tts_service.tools.bench.summary import Spread

HEADER = [
    "Turns",
    "On time",
    "Refused",
    "With a gap",
    "First sound p50",
    "p95",
    "Total p50",
    "Steps",
]


@dataclass(frozen=True, slots=True)
class Policy:
    name: str
    table: str
    min_steps: int

    def config(self, first_audio_s: float) -> SchedulerConfig:
        table = StepTable.parse(self.table)
        return SchedulerConfig({"cpu": 1}, first_audio_s, table, self.min_steps)


FIXED = Policy("Fixed 32", "32", 32)
BY_LENGTH = Policy("Length table", "default", 32)
ADAPTIVE = Policy("Adaptive", "default", DEFAULT_MIN_STEPS)
POLICIES = (FIXED, BY_LENGTH, ADAPTIVE)


@dataclass(frozen=True, slots=True)
class Spoken:
    first_sound_s: float
    total_s: float
    """Until the last of its audio had arrived."""
    has_gap: bool


@dataclass(frozen=True, slots=True)
class Trial:
    target_s: float
    """The server's `--first-audio-ms`."""
    turns: int
    refused: int
    spoken: Sequence[Spoken]
    mean_steps: float

    @property
    def on_time(self) -> int:
        """With no gap, and a first sound within the wait at which the server would refuse."""
        limit_s = SchedulerConfig({}, first_audio_s=self.target_s).patience_s
        return sum(turn.first_sound_s <= limit_s and not turn.has_gap for turn in self.spoken)

    def cells(self) -> list[str]:
        first_sound = Spread(turn.first_sound_s for turn in self.spoken)
        with_gap = sum(turn.has_gap for turn in self.spoken)
        return [
            *map(str, (self.turns, self.on_time, self.refused, with_gap)),
            percentile_cell(first_sound, 50),
            percentile_cell(first_sound, 95),
            percentile_cell(Spread(turn.total_s for turn in self.spoken), 50),
            f"{self.mean_steps:.1f}",
        ]
