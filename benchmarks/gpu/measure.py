"""Runs one workload in several ways, and gives each one's sameness, memory and time."""

import gc
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter
from typing import Protocol

import torch

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.vits.runtimes.torch.sameness import MIN_DB, ratio_db

REPEATS = 3
PLAIN = "Unbatched eager fp32"


@dataclass(frozen=True, slots=True)
class Loaded:
    """A network on the device."""

    run: Callable[[], Sequence[Floats]]
    """The whole workload, from the first copy to the device until the last result is back."""
    every_shape_db: Callable[[], float] = lambda: math.inf
    has_graphs: bool = False


class Workload(Protocol):
    name: str
    audio_s: float
    expected: Floats
    """The first result, from plain fp32 on the CPU."""

    def ways(self, device: str) -> dict[str, Callable[[], Loaded]]:
        """The first is `PLAIN`."""

    def audio(self, result: Floats) -> Samples: ...


@dataclass(slots=True)
class Measured:
    way: str
    snr_db: float = math.nan
    first_s: float = math.nan
    warm_s: float = math.nan
    peak_bytes: int = 0
    """That torch held on the GPU, weights included. CUDA's own context comes on top."""
    allocations: int = 0
    """On the GPU, in a warm run. Replayed graphs make none."""
    problems: list[str] = field(default_factory=list)


def measure(workload: Workload, device: str) -> Iterator[Measured]:
    """The plain way is compared with the CPU, and each of the others with the plain way."""
    expected = [workload.audio(workload.expected)]
    for way, load in workload.ways(device).items():
        measured = Measured(way)
        try:
            audio = _measure_way(measured, load, workload, expected)
        except Exception as error:
            measured.problems.append(str(error).strip().partition("\n")[0] or repr(error))
        else:
            expected = audio if way == PLAIN else expected
        yield measured


def _measure_way(
    measured: Measured, load: Callable[[], Loaded], workload: Workload, expected: list[Samples]
) -> list[Samples]:
    gc.collect()
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    held_before = _statistic("reserved_bytes.all.current")
    loaded = load()
    results, measured.first_s = _timed(loaded.run)
    allocated_before = _statistic("allocation.all.allocated")
    measured.warm_s = median(_timed(loaded.run)[1] for _ in range(REPEATS))
    measured.allocations = (_statistic("allocation.all.allocated") - allocated_before) // REPEATS
    measured.peak_bytes = _statistic("reserved_bytes.all.peak") - held_before

    audio = list(map(workload.audio, results))
    measured.snr_db = min(loaded.every_shape_db(), *map(ratio_db, expected, audio))
    if measured.snr_db < MIN_DB:
        measured.problems.append(f"its SNR is under {MIN_DB:.0f} dB")
    if loaded.has_graphs and measured.allocations:
        measured.problems.append("some passes were not replayed")
    return audio


def _timed(run: Callable[[], Sequence[Floats]]) -> tuple[Sequence[Floats], float]:
    began = perf_counter()
    return run(), perf_counter() - began


def _statistic(name: str) -> int:
    """Zero without a GPU."""
    return int(torch.cuda.memory_stats().get(name, 0))
