"""What a voice costs on this machine, learned from the passes that it has run."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tts_service.audio.types import Encoding
from tts_service.engines.protocol import WorkItem

_MEMORY = 0.97
"""How much the past still weighs after each new measurement."""
_MEMORY_OF_SEGMENTS = 0.9
_OUTLIER = 4.0
"""One stall, such as a suspended process, counts as at most this many times the forecast."""
_DOUBTFUL = 1.3
"""A cost this many times the lowest measured may stem from a slow spell."""
_COMPRESSED = (Encoding.MP3, Encoding.OGG_OPUS, Encoding.AAC, Encoding.FLAC)


class Ratio:
    """A quotient of two sums in which recent terms weigh the most."""

    def __init__(self, until_measured: float = 0.0, memory: float = _MEMORY) -> None:
        self._memory = memory
        self.value = until_measured
        self._top = self._bottom = 0.0

    def add(self, top: float, bottom: float) -> None:
        self._top = self._top * self._memory + top
        self._bottom = self._bottom * self._memory + bottom
        if self._bottom > 0:
            self.value = self._top / self._bottom

    def forget(self) -> None:
        """Drop the past. The value stands until the next term."""
        self._top = self._bottom = 0.0


def encoding_cost(encoding: Encoding) -> Ratio:
    """CPU seconds to resample and encode a second of audio, with a guess to begin with."""
    return Ratio(until_measured=0.005 if encoding in _COMPRESSED else 0.0)


class PassCost:
    """Seconds for a pass as a fixed part plus a part per unit of size, by least squares."""

    def __init__(self) -> None:
        self.fixed = self.per_unit = 0.0
        self._size, self._seconds = Ratio(), Ratio()
        self._size_squared, self._product = Ratio(), Ratio()

    def seconds(self, size: float) -> float:
        return self.fixed + self.per_unit * size

    def forget(self) -> None:
        for ratio in self._size, self._seconds, self._size_squared, self._product:
            ratio.forget()

    def add(self, size: float, seconds: float) -> None:
        self._size.add(size, 1)
        self._seconds.add(seconds, 1)
        self._size_squared.add(size * size, 1)
        self._product.add(size * seconds, 1)

        mean_size, mean_seconds = self._size.value, self._seconds.value
        variance = self._size_squared.value - mean_size**2
        # Passes of nearly one size say nothing about the split, so the last one stands.
        if variance > (0.1 * mean_size) ** 2:
            slope = (self._product.value - mean_size * mean_seconds) / variance
            self.fixed = mean_seconds - slope * mean_size
        self.fixed = min(max(self.fixed, 0.0), mean_seconds)
        self.per_unit = (mean_seconds - self.fixed) / mean_size if mean_size else 0.0


@dataclass(slots=True)
class JobCost:
    """The slot seconds that one job has taken."""

    least_s: float = 0.0
    """In the terms of `VoiceCosts.per_audio_second`."""
    shared_s: float = 0.0
    """The fixed parts of its passes, which a batch divides among its jobs."""


class VoiceCosts:
    """The measured costs of one model."""

    def __init__(self, max_batch: int) -> None:
        self._max_batch = max_batch
        self._by_kind: defaultdict[str, PassCost] = defaultdict(PassCost)
        self.per_pass = Ratio()
        self.per_audio_second = Ratio(memory=_MEMORY_OF_SEGMENTS)
        """Slot seconds for a second of audio, with full batches and the fewest steps allowed.
        It includes the work on the text."""
        self.shared_per_audio_second = Ratio(memory=_MEMORY_OF_SEGMENTS)
        """The fixed parts of the passes that make a second of one job's audio."""
        self.audio_per_chunk = Ratio()
        self.audio_per_character = Ratio(until_measured=0.07)
        """Seconds of speech for a written character, at speed 1."""
        self.lowest_measured = math.inf
        """The lowest `per_audio_second` that the voice's own sample has given."""

    @property
    def is_doubtful(self) -> bool:
        return self.per_audio_second.value > _DOUBTFUL * self.lowest_measured

    def forget_times(self) -> None:
        self.per_pass.forget()
        self.per_audio_second.forget()
        self.shared_per_audio_second.forget()
        for cost in self._by_kind.values():
            cost.forget()

    def pass_seconds(self, kind: str, size: float) -> float:
        return self._by_kind[kind].seconds(size)

    def is_worth_sharing(self, work_item: WorkItem) -> bool:
        """Whether most of the work item's cost alone is the fixed part."""
        cost = self._by_kind[work_item.kind]
        return cost.per_unit * work_item.size < cost.fixed

    def shared_seconds(self, work_item: WorkItem) -> float:
        """The part of the work item's cost that a batch would divide."""
        return self._by_kind[work_item.kind].fixed if self.is_worth_sharing(work_item) else 0.0

    def cost_of_small_batches(self, batch_size: float) -> float:
        """What a second of audio costs beyond `per_audio_second`, in batches of this size."""
        shared = self.shared_per_audio_second.value
        # A batch stops growing at twice the time of a lone job. See `edf.py`.
        own = self.per_audio_second.value - shared / self._max_batch
        largest = min(self._max_batch, 2 + shared // own if own > 0 else math.inf)
        return shared * (1 / min(max(batch_size, 1), largest) - 1 / self._max_batch)

    def work_seconds(self, work_items: Sequence[WorkItem], batch_size: int = 1) -> float:
        """One job's share of the slot time for `work_items`, if `batch_size` jobs run together."""
        sharers, total = min(batch_size, self._max_batch), 0.0
        for work_item in work_items:
            cost = self._by_kind[work_item.kind]
            total += cost.seconds(work_item.size)
            if sharers > 1 and self.is_worth_sharing(work_item):
                total -= cost.fixed * (1 - 1 / sharers)
        return total

    def record(self, work_items: Sequence[WorkItem], seconds: float) -> list[float]:
        """Learn from one pass, and return what each work item would have cost in a full batch."""
        cost = self._by_kind[work_items[0].kind]
        size = sum(work_item.size for work_item in work_items)
        if forecast := cost.seconds(size):
            seconds = min(seconds, _OUTLIER * forecast)
        cost.add(size, seconds)
        self.per_pass.add(seconds, 1)
        unshared = cost.fixed * (1 - len(work_items) / self._max_batch)
        if not self.is_worth_sharing(work_items[0]):
            unshared = 0.0
        return [
            max(seconds - unshared, 0.0) * work_item.size / (size or 1) for work_item in work_items
        ]


@dataclass(slots=True)
class Demand:
    """What one listener asks of one device: to make its audio, or to encode it."""

    device: str
    model: VoiceCosts | None
    """None for encoding."""
    cost: float
    """Slot seconds for a second of audio."""
    buffered_s: float
    remaining_s: float
