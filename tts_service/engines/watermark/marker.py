"""Perth's mark as a causal filter.

Perth's embedder is a network that reads a spectrogram 214 ms ahead, and raises or lowers each bin
by about 2 dB. Those gains hardly depend on the speech: they stay within 0.1 dB RMS of one curve.
And its detector reads only magnitudes. So the network runs once, for that curve, and speech goes
through the minimum-phase filter that has it. That needs no lookahead: each chunk leaves whole and
at once, and no sample moves.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.watermark import perth

SPEECH_DB = -10
"""The level of a typical bin in speech at the voices' loudness."""
_FRAMES = 31
"""The embedder's receptive field, so that the middle frame sees no padding."""
_DESIGN_WINDOWS = 8
"""The filter is designed this many times too long, so that its cepstrum does not alias."""


@dataclass(frozen=True, eq=False, slots=True)
class MarkFilter:
    """An impulse response as long as one of Perth's windows, as the spectrum of a larger block."""

    taps: int
    block: int
    spectrum: NDArray[np.complex64]


class Marker:
    """Marks one stream, by overlap-save. However it is cut into chunks, they join to the same."""

    def __init__(self, mark: MarkFilter) -> None:
        self._mark = mark
        self._tail = np.zeros(mark.taps - 1, np.float32)

    def push(self, samples: Samples) -> Samples:
        if not len(samples):
            return samples
        mark, reach = self._mark, len(self._tail)
        stride = mark.block - reach
        window = np.concatenate([self._tail, samples, np.zeros(-len(samples) % stride, np.float32)])
        blocks = sliding_window_view(window, mark.block)[::stride]
        filtered = np.fft.irfft(np.fft.rfft(blocks) * mark.spectrum)[:, reach:]
        self._tail = window[len(samples) :][:reach].copy()
        return filtered.ravel()[: len(samples)].astype(np.float32, copy=False)


@cache
def mark_filter(sample_rate: int) -> MarkFilter:
    taps = round(sample_rate * perth.WINDOW / perth.SAMPLE_RATE)
    size = _DESIGN_WINDOWS * taps
    response = mark_response(np.fft.rfftfreq(size, 1 / sample_rate) / perth.BIN_HZ)
    # Folding the cepstrum onto positive times keeps the magnitudes, and makes the phase minimal.
    cepstrum = np.fft.irfft(np.log(response))[: size // 2]
    cepstrum[1:] *= 2
    impulse = np.fft.irfft(np.exp(np.fft.rfft(cepstrum, size)))[:taps]
    block = 1 << (2 * taps - 1).bit_length()
    return MarkFilter(taps, block, np.fft.rfft(impulse, block).astype(np.complex64))


def mark_response(frequencies: NDArray[np.floating]) -> NDArray[np.float64]:
    """The factor by which Perth's mark multiplies each frequency, given in bins."""
    # Perth applies a Hann window on the way in and again on the way out, which spreads each gain.
    apart = frequencies[:, None] - np.arange(perth.BINS)
    hann = np.sinc(apart) + (np.sinc(apart - 1) + np.sinc(apart + 1)) / 2
    response: NDArray[np.float64] = 1 + hann**2 @ (_gains() - 1) / 1.5
    return response


@cache
def _gains() -> Floats:
    """The factor by which the embedder multiplies each bin."""
    (embedder,) = perth.read_networks("encoder.layers")
    level = (SPEECH_DB - perth.FLOOR_DB) / perth.RANGE_DB
    added = embedder(np.full((_FRAMES, perth.BINS), level, np.float32))[_FRAMES // 2]
    gains: Floats = 10 ** (added * perth.RANGE_DB / 20)
    return gains
