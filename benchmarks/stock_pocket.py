"""Pocket's costs in this process: its makers' streaming call, and a voice's prefix in Onset."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter
from timeit import repeat

import torch

from tts_service.engines.common.clips import read_recording
from tts_service.engines.placement import choose_placement
from tts_service.engines.pocket.checkpoint import find_checkpoint, shared_model
from tts_service.engines.pocket.upstream import TTSModel


@contextmanager
def _one_thread() -> Iterator[None]:
    """As the makers' package sets it, and as a slot has it."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class StockPocket:
    """Its voice is prepared once, as in the makers' server."""

    def __init__(self, config: Path, clip: Path) -> None:
        self._model = TTSModel.load_model(config=config)
        self._voice = self._model.get_state_for_audio_prompt(clip)

    @_one_thread()
    def first_audio_s(self, text: str) -> float:
        began, stop = perf_counter(), threading.Event()
        chunks = self._model.generate_audio_stream(self._voice, text, stop=stop)
        next(chunks)
        waited_s = perf_counter() - began
        stop.set()
        list(chunks)
        return waited_s

    @_one_thread()
    def audio_s(self, text: str) -> float:
        samples = sum(map(len, self._model.generate_audio_stream(self._voice, text)))
        return float(samples / self._model.sample_rate)


@_one_thread()
@torch.no_grad()
def prefix_seconds(config: Path, clip: Path, runtime: str) -> float:
    """What each segment would spend on reading a voice that is already encoded."""
    placement = choose_placement("cpu", runtime)
    model = shared_model(find_checkpoint(str(config)), placement, clones=True)
    prompt = model.encode(*read_recording(clip))
    return median(repeat(lambda: model.prefill(prompt), number=1, repeat=5))
