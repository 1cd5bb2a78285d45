"""Which part of the model's audio is kept, and where its words lie, from the prosody alone.

Kokoro opens every run with about 300 ms of silence and closes it with 400 or more, whatever the
punctuation. Left in, they would delay the first sound and hold every comma like a full stop. The
predicted energy shows where they end, so a segment's length is known before any of it is made.
"""

import math
from collections.abc import Sequence

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Integers
from tts_service.engines.common.phonemes.timing import locate_phonemes
from tts_service.engines.common.tempo import Retimer
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.kokoro.conditioning import Prosody
from tts_service.engines.kokoro.spectra import FRAME, SAMPLE_RATE
from tts_service.engines.protocol import Alignment

EARLY_FRAMES = 4
"""A sound is heard this much sooner than the durations say."""
LOUD_ENERGY = 0.0
"""Silence is about -10, and a vowel 9."""
FRAMES_BEFORE, FRAMES_AFTER = 4, 8
"""Sound begins and ends within these of the first and the last loud frame."""
RINGING_FRAMES = 2
"""How long sound usually goes on from the start of the last loud frame."""
FADE = 240
"""Samples."""
KNEE, CEILING = 0.7, 0.87
"""A streamed sound can peak higher than the exact one, so it bends between these levels."""


class Take:
    """The audio for a run of tokens: from just before its sound until `pause_s` after it."""

    def __init__(
        self, prosody: Prosody, pause_s: float, tempo: float, gain: float, *, streams: bool
    ) -> None:
        self.prosody, self.streams = prosody, streams
        energy, per_frame = prosody.energy, FRAME / tempo
        loud = np.flatnonzero(energy >= min(LOUD_ENERGY, energy.max() - 6))
        self.start = max(int(loud[0]) - FRAMES_BEFORE, 0)
        """With `end`, the frames that need to be rendered."""
        ends_at = loud[-1] + RINGING_FRAMES + pause_s * SAMPLE_RATE / per_frame
        self.end = min(int(loud[-1]) + FRAMES_AFTER, math.floor(ends_at), prosody.frames)
        self.length = round((ends_at - self.start) * per_frame)

        def in_samples(frames: Integers) -> Integers:
            return ((frames - self.start) * per_frame).astype(np.int64).clip(0, self.length)

        self.token_starts = in_samples(prosody.durations.cumsum()[:-2] - EARLY_FRAMES)
        self.loud_spans = np.stack([in_samples(loud), in_samples(loud + RINGING_FRAMES)])
        self._retimer = Retimer(tempo, SAMPLE_RATE) if tempo != 1 else None
        self._gain = gain
        self._to_take, self._to_give = (self.end - self.start) * FRAME, self.length

    def push(self, samples: Samples) -> Samples:
        """From the model's audio, which begins at frame `start`, to the take's."""
        samples = samples[: self._to_take]
        fade = np.minimum((self._to_take - np.arange(len(samples), dtype=np.float32)) / FADE, 1)
        self._to_take -= len(samples)
        samples = samples * fade * self._gain
        return self._give(_limited(samples) if self.streams else samples, is_last=False)

    def finish(self) -> Samples:
        samples = self._give(np.zeros(0, np.float32), is_last=True)
        return np.pad(samples, (0, self._to_give))

    def _give(self, samples: Samples, *, is_last: bool) -> Samples:
        if self._retimer:
            samples = self._retimer.push(samples, is_last=is_last)
        samples = samples[: self._to_give]
        self._to_give -= len(samples)
        return samples


def _limited(samples: Samples) -> Samples:
    below, room = samples.clip(-KNEE, KNEE), CEILING - KNEE
    limited: Samples = below + room * np.tanh((samples - below) / room)
    return limited


def align(takes: Sequence[Take], tokens: Tokens, wants_phonemes: bool) -> Alignment:
    *offsets, length = np.cumsum([0, *(take.length for take in takes)]).tolist()
    placed = list(zip(takes, offsets, strict=True))
    edges = [*np.hstack([take.token_starts + offset for take, offset in placed]).tolist(), length]
    loud_starts, loud_ends = np.hstack([take.loud_spans + offset for take, offset in placed])

    def span(start: int, end: int) -> tuple[int, int]:
        """The pause at a mark counts toward the token before it, but is no part of the word."""
        return start, min(int(loud_ends[loud_starts < end].max(initial=start)), end)

    spans = tuple(span(edges[first], edges[last]) for first, last in tokens.spans)
    return Alignment(length, spans, locate_phonemes(tokens, edges) if wants_phonemes else ())
