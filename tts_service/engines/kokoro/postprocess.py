"""From the model's audio to a segment: its silences cut, and its words placed.

Kokoro opens every run with about 300 ms of silence and closes it with 400 or more, whatever the
punctuation. Left in, they would delay the first sound and hold every comma like a full stop.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats, Integers
from tts_service.engines.common.phonemes.timing import locate_phonemes
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.common.trim import AUDIBLE, fit_alignment, leading_silence
from tts_service.engines.kokoro.graphs import FRAME, SAMPLE_RATE
from tts_service.engines.kokoro.tempo import retime
from tts_service.engines.protocol import Alignment, AudioChunk

EARLY_FRAMES = 2
"""A sound is heard this much sooner than the durations say."""


@dataclass(frozen=True, slots=True)
class Take:
    """The audio for a run of tokens."""

    samples: Samples
    starts: Integers
    """The sample at which each token begins."""

    @classmethod
    def of(cls, waveform: Samples, durations: Floats, tempo: float) -> Self:
        """`durations` includes the padding token at each end."""
        starts = (durations.cumsum()[:-2] - EARLY_FRAMES) * FRAME / tempo
        return cls(retime(waveform, tempo, SAMPLE_RATE), starts.astype(np.int64))

    def trimmed(self, pause_s: float) -> "Take":
        """From the first sound until `pause_s` after the last."""
        start = leading_silence(self.samples, len(self.samples), SAMPLE_RATE) or 0
        speech = self.samples[start:]
        length = _sound_end(speech) + round(pause_s * SAMPLE_RATE)
        samples = np.pad(speech[:length], (0, max(length - len(speech), 0)))
        return Take(samples, (self.starts - start).clip(0, length))


def join(takes: Sequence[Take], tokens: Tokens, wants_phonemes: bool = False) -> AudioChunk:
    samples = np.concatenate([take.samples for take in takes])
    edges, offset = [], 0
    for take in takes:
        edges += (take.starts + offset).tolist()
        offset += len(take.samples)
    edges.append(offset)
    # The pause at a mark counts toward the token before it, but is no part of the word.
    spans = [
        (edges[a], edges[a] + _sound_end(samples[edges[a] : edges[b]])) for a, b in tokens.spans
    ]
    phonemes = locate_phonemes(tokens, edges) if wants_phonemes else ()
    alignment = Alignment(len(samples), tuple(spans), phonemes)
    return AudioChunk(samples, fit_alignment(alignment, SAMPLE_RATE))


def _sound_end(samples: Samples) -> int:
    audible = np.flatnonzero(np.abs(samples) > AUDIBLE)
    return int(audible[-1]) + 1 if len(audible) else 0
