"""Where a segment's sound starts, and where its words lie."""

from collections.abc import Sequence

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.protocol import Alignment, AudioChunk, PhonemeSpan

AUDIBLE = 0.004
"""-48 dBFS: over the voices' own hiss, and under a soft "f" or "h"."""
EDGE_S = 0.015
AUDIBLE_AT_THE_EDGE = 0.03
"""A decoder's first frame lies against zero padding, and rustles at up to -30 dBFS."""
LEAD_IN_S = 0.002
"""Kept before the first audible sample, so that a sound which swells is not cut into."""
LONGEST_TRIM_S = 0.5
SHORTEST_WORD_S = 0.002
"""Enough for a word that makes no sound to start and end on different milliseconds."""

EMPTY_SEGMENT_S = 0.1
"""The silence that stands for a segment with nothing to say."""

NO_AUDIO = AudioChunk(np.zeros(0, np.float32))


class Trimmer:
    """Holds a segment's audio back until its leading silence is known, and gives the alignment."""

    def __init__(self, alignment: Alignment, sample_rate: int, min_first_samples: int) -> None:
        """Fewer samples than `min_first_samples` would run out before the next chunk came."""
        self._alignment = alignment
        self._rate = sample_rate
        self._min_first_samples = min_first_samples
        self._held: Samples | None = NO_AUDIO.samples

    def push(self, samples: Samples) -> AudioChunk:
        if self._held is None:
            return AudioChunk(samples)
        alignment, rate = self._alignment, self._rate
        opening = self._held = np.concatenate([self._held, samples])
        most = min(round(LONGEST_TRIM_S * rate), alignment.length // 2)
        trim = leading_silence(opening, most, rate)
        if trim is None or len(opening) < min(trim + self._min_first_samples, alignment.length):
            return NO_AUDIO
        self._held = None
        return AudioChunk(opening[trim:], fit_alignment(alignment, rate, trim))


def leading_silence(opening: Samples, most: int, sample_rate: int) -> int | None:
    """How many samples to drop, up to `most`, or None if that depends on audio still to come."""
    is_audible = np.abs(opening[:most]) > AUDIBLE
    edge = min(round(EDGE_S * sample_rate), most)
    is_audible[:edge] = np.abs(opening[:edge]) > AUDIBLE_AT_THE_EDGE
    audible = np.flatnonzero(is_audible)
    if not len(audible) and len(opening) < most:
        return None
    onset = int(audible[0]) if len(audible) else most
    return max(onset - round(LEAD_IN_S * sample_rate), 0)


def fit_alignment(alignment: Alignment, sample_rate: int, trim: int = 0) -> Alignment:
    """Drop the first `trim` samples, and fit words into the audio and phonemes into their word."""
    length = alignment.length - trim
    spans = [(start - trim, end - trim) for start, end in alignment.word_spans]
    words, phonemes = fit_spans(spans, length, sample_rate), []
    for own, (start, end) in zip(alignment.phonemes, words, strict=False):
        spans = [(each.start - trim - start, each.end - trim - start) for each in own]
        fitted = zip(own, fit_spans(spans, end - start, sample_rate), strict=True)
        phonemes.append(
            tuple(PhonemeSpan(each.ipa, start + a, start + b) for each, (a, b) in fitted)
        )
    return Alignment(length, words, tuple(phonemes))


def fit_spans(
    spans: Sequence[tuple[int, int]], length: int, sample_rate: int
) -> tuple[tuple[int, int], ...]:
    """Nudge ordered spans so that none is empty, overlaps another or lies outside the audio."""
    shortest = min(round(SHORTEST_WORD_S * sample_rate), length // max(len(spans), 1))
    fitted, earliest = [], 0
    for index, (start, end) in enumerate(spans):
        latest = length - (len(spans) - 1 - index) * shortest
        start = min(max(start, earliest), latest - shortest)
        earliest = min(max(end, start + shortest), latest)
        fitted.append((start, earliest))
    return tuple(fitted)
