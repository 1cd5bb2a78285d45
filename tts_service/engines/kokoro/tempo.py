"""Speeds beyond the model's own, by stretching its audio in time without changing the pitch."""

import av
import numpy as np

from tts_service.audio.types import Samples


def retime(samples: Samples, tempo: float, sample_rate: int) -> Samples:
    """`tempo` is from 0.25 up, and 2 halves the length."""
    if tempo == 1:
        return samples
    # One filter slows by half at most.
    factors = [tempo] if tempo >= 0.5 else [tempo**0.5] * 2
    graph = av.filter.Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add_abuffer(sample_rate=sample_rate, format="flt", layout="mono"),
        *(graph.add("atempo", str(factor)) for factor in factors),
        graph.add("abuffersink"),
    ).configure()
    frame = av.AudioFrame.from_ndarray(samples[np.newaxis], format="flt", layout="mono")
    frame.sample_rate = sample_rate
    graph.push(frame)
    graph.push(None)
    chunks = [samples[:0]]
    while True:
        try:
            chunks.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(chunks, dtype=np.float32)
