"""Perth's detector, over a recording of any length: it scores one stretch at a time.

Its networks know only speech. They take many a tone or chord for the mark, and now and then a
short word. So a stretch is given to them only if its mean spectrum has the mark's ripple.

They also average over all that they are given, so a marked turn is lost among other speakers. So
a stretch that fails as a whole is searched a few seconds at a time.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.watermark import perth
from tts_service.engines.watermark.marker import mark_response
from tts_service.engines.watermark.perth import HOP, SAMPLE_RATE, WINDOW

THRESHOLD = 0.5
STRETCH_S = 10
LEAST_SOUND_S = 0.3
"""On less, speech scores high or low by chance."""

_TIME_SCALES = {"slow": 1.25, "normal": 1.0, "fast": 0.75}
"""The detector has a network for each, which sees the frames stretched by this much."""
_SILENT = 0.05
"""A frame under this part of the highest frame's level is digital silence, and has no say."""
_LEAST_RIPPLE = 0.2
"""For a second of sound. Unmarked audio gives 0 ± 0.1, and marked speech from 0.3 to 0.6."""
_PART_S = 3
_LEAST_PART_RIPPLE = 0.35
"""Stricter, since an hour has thousands of parts. Unmarked ones give at most 0.2."""
_FRAME_RATE = SAMPLE_RATE // HOP
_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


@dataclass(frozen=True, slots=True)
class Stretch:
    start_s: float
    end_s: float
    score: float | None
    """From 0 to 1. None if it has too little sound to tell."""

    @property
    def is_marked(self) -> bool:
        return self.score is not None and self.score > THRESHOLD


class Detector:
    """All audio is at SAMPLE_RATE."""

    def __init__(self) -> None:
        self._networks = perth.read_networks(*(f"decoder.{name}_layers" for name in _TIME_SCALES))
        self._slopes = np.diff(np.log(mark_response(np.arange(perth.BINS, dtype=float))))

    def scan(self, chunks: Iterable[Samples]) -> Iterator[Stretch]:
        start_s = 0.0
        for samples in _stretches(chunks):
            end_s = start_s + len(samples) / SAMPLE_RATE
            yield Stretch(start_s, end_s, self.score(samples))
            start_s = end_s

    def score(self, samples: Samples) -> float | None:
        if len(samples) < LEAST_SOUND_S * SAMPLE_RATE:
            return None
        levels = _levels(samples)
        totals = levels.sum(axis=1)
        has_sound = totals > _SILENT * totals.max()
        if (sound_s := has_sound.sum() / _FRAME_RATE) < LEAST_SOUND_S:
            return None
        levels = levels[:, : perth.BINS]
        # The longer the speech, the more its own harmonics average out.
        whole = self._gated_score(levels, has_sound, _LEAST_RIPPLE * math.sqrt(min(sound_s, 2)))
        if whole > THRESHOLD:
            return whole
        starts = range(0, len(levels), _FRAME_RATE)
        parts = (slice(start, start + _PART_S * _FRAME_RATE) for start in starts)
        scores = (
            self._gated_score(levels[part], has_sound[part], _LEAST_PART_RIPPLE)
            for part in parts
            if has_sound[part].sum() >= 2 * _FRAME_RATE
        )
        return max(whole, max(scores, default=0.0))

    def _gated_score(self, levels: Floats, has_sound: NDArray[np.bool_], ripple: float) -> float:
        has_ripple = self._ripple(levels[has_sound]) >= ripple
        return self._perths_score(levels, has_sound) if has_ripple else 0.0

    def _ripple(self, levels: Floats) -> float:
        """How well the slopes from bin to bin follow the mark's. By rank, so peaks count little."""
        ranks = np.diff(levels.mean(axis=0)).argsort().argsort()
        return float(np.corrcoef(ranks, self._slopes)[0, 1])

    def _perths_score(self, levels: Floats, has_sound: NDArray[np.bool_]) -> float:
        means = []
        for network, scale in zip(self._networks, _TIME_SCALES.values(), strict=True):
            count = int(len(levels) * scale)
            frames = network(_resized(levels, count))
            means.append(frames[has_sound[np.arange(count) * len(levels) // count]].mean(axis=0))
        attention, scores = np.transpose(means)
        weights = np.exp(attention - attention.max())
        return float(np.clip(np.average(scores, weights=weights), 0, 1))


def _stretches(chunks: Iterable[Samples]) -> Iterator[Samples]:
    """STRETCH_S each. The last takes what is left, which is from half as much to half more."""
    size, held, count = STRETCH_S * SAMPLE_RATE, [], 0
    for chunk in chunks:
        held.append(chunk)
        count += len(chunk)
        while count >= 1.5 * size:
            samples = np.concatenate(held)
            yield samples[:size]
            held, count = [samples[size:]], count - size
    if count:
        yield np.concatenate(held)


def _levels(samples: Samples) -> Floats:
    windows = sliding_window_view(np.pad(samples, WINDOW // 2, "reflect"), WINDOW)[::HOP]
    magnitudes = np.abs(np.fft.rfft(windows * _HANN)).clip(10 ** (perth.FLOOR_DB / 20))
    levels: Floats = (20 * np.log10(magnitudes) - perth.FLOOR_DB) / perth.RANGE_DB
    return levels


def _resized(levels: Floats, count: int) -> Floats:
    """`count` frames, by linear interpolation."""
    known, wanted = np.arange(len(levels)), np.linspace(0, len(levels) - 1, count)
    return np.stack([np.interp(wanted, known, each) for each in levels.T], 1, dtype=np.float32)
