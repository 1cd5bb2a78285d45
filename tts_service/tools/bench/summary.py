"""The statistics of a run: counts, rates and percentiles."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from tts_service.tools.bench.plans import PlannedTurn
from tts_service.tools.bench.runner import Run
from tts_service.tools.bench.timeline import ClientOutcome, listen

LATE_S = 0.01
"""A generator that is this late on one tick in a hundred adds noticeably to the tail."""
BUSY_SHARE = 0.5


class Spread:
    """The distribution of one measure."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = sorted(values)

    def percentile(self, percent: float) -> float | None:
        """The nearest-rank percentile, or None if no sample would lie above it."""
        if len(self.values) < samples_needed(percent):
            return None
        return self.values[math.ceil(round(len(self.values) * percent / 100, 6)) - 1]

    @property
    def worst(self) -> float | None:
        return self.values[-1] if self.values else None

    def at_most(self, percent: float) -> float | None:
        """The percentile, or the worst sample when there are too few for it."""
        value = self.percentile(percent)
        return self.worst if value is None else value


def samples_needed(percent: float) -> int:
    return math.ceil(round(100 / (100 - percent), 6))


@dataclass(frozen=True, slots=True)
class Summary:
    """A run's statistics. Times are in seconds, and cover the turns that were spoken."""

    turns: int
    spoken: int
    refused: int
    failures: Mapping[str, int]
    with_gap: int
    with_text_silence: int
    first_byte: Spread
    first_sound: Spread
    enough_audio: Spread
    jitter: Spread
    gap: Spread
    refusal: Spread
    turns_per_s: float
    audio_per_s: float
    """All audio that arrived during the run, whichever turn it belongs to."""
    own_delay: Spread
    own_cpu_share: float

    @property
    def failed(self) -> int:
        return sum(self.failures.values())

    @property
    def refused_share(self) -> float:
        return self.refused / max(self.turns, 1)

    @property
    def gap_share(self) -> float:
        return self.with_gap / max(self.spoken, 1)

    @property
    def generator_kept_up(self) -> bool:
        return (self.own_delay.at_most(99) or 0.0) < LATE_S and self.own_cpu_share < BUSY_SHARE


def summarize(run: Run, only: Callable[[PlannedTurn], bool] = lambda _: True) -> Summary:
    timelines = [s.timeline for s in run.samples if s.turn.is_measured and only(s.turn)]
    heard = [listen(t) for t in timelines if t.outcome is ClientOutcome.SPOKEN]
    refused = [t for t in timelines if t.outcome is ClientOutcome.REFUSED]
    delivered_s = sum(
        chunk.seconds
        for sample in run.samples
        for chunk in sample.timeline.chunks
        if 0 <= sample.due + chunk.arrived <= run.duration_s
    )
    return Summary(
        turns=len(timelines),
        spoken=len(heard),
        refused=len(refused),
        failures=dict(Counter(t.error for t in timelines if t.outcome is ClientOutcome.FAILED)),
        with_gap=sum(bool(turn.gaps_s) for turn in heard),
        with_text_silence=sum(bool(turn.text_silences_s) for turn in heard),
        first_byte=Spread(turn.first_byte_s for turn in heard),
        first_sound=Spread(turn.first_sound_s for turn in heard),
        enough_audio=Spread(turn.enough_audio_s for turn in heard),
        jitter=Spread(turn.jitter_s for turn in heard),
        gap=Spread(gap for turn in heard for gap in turn.gaps_s),
        refusal=Spread(t.ended for t in refused),
        turns_per_s=len(timelines) / run.duration_s,
        audio_per_s=delivered_s / run.duration_s,
        own_delay=Spread(run.delays_s),
        own_cpu_share=run.cpu_share,
    )
