"""Where a segment's sound starts, and where its words lie."""

from collections.abc import Sequence

import numpy as np

from tts_service.values import Samples

AUDIBLE = 0.004
"""-48 dBFS: over the voices' own hiss, and under a soft "f" or "h"."""
LEAD_IN_S = 0.008
"""Kept before the first audible sample, so that a sound which swells is not cut into."""
SHORTEST_WORD_S = 0.002
"""Enough for a word that makes no sound to start and end on different milliseconds."""


def leading_silence(opening: Samples, most: int, sample_rate: int) -> int | None:
    """How many samples to drop, up to `most`, or None if that depends on audio still to come."""
    audible = np.flatnonzero(np.abs(opening[:most]) > AUDIBLE)
    if not len(audible) and len(opening) < most:
        return None
    onset = int(audible[0]) if len(audible) else most
    return max(onset - round(LEAD_IN_S * sample_rate), 0)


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
