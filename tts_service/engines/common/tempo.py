"""Speeds beyond the model's own, by stretching its audio in time without changing the pitch."""

from contextlib import suppress

import av
import numpy as np

from tts_service.audio.types import Samples


class Retimer:
    def __init__(self, tempo: float, sample_rate: int) -> None:
        """`tempo` is from 0.25 up, and 2 halves the length."""
        # One filter slows by half at most.
        factors = [tempo] if tempo >= 0.5 else [tempo**0.5] * 2
        self._sample_rate = sample_rate
        graph = self._graph = av.filter.Graph()
        graph.threads = 1
        graph.link_nodes(
            graph.add_abuffer(sample_rate=sample_rate, format="flt", layout="mono"),
            *(graph.add("atempo", str(factor)) for factor in factors),
            graph.add("abuffersink"),
        ).configure()

    def push(self, samples: Samples, *, is_last: bool) -> Samples:
        if len(samples):
            frame = av.AudioFrame.from_ndarray(samples[np.newaxis], format="flt", layout="mono")
            frame.sample_rate = self._sample_rate
            self._graph.push(frame)
        if is_last:
            self._graph.push(None)
        chunks = [samples[:0]]
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                chunks.append(self._graph.pull().to_ndarray()[0])
        return np.concatenate(chunks, dtype=np.float32)
