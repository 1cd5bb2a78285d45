"""The two ends of the generator: a harmonic source's spectrum goes in, and the speech's comes out.

A spectrum has a step for every five samples: 11 magnitudes, then 11 phases.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats

SAMPLE_RATE = 24_000
FRAME = 300
"""Samples for each step of the pitch, the energy and the generator's latents."""
HOP = 5
SIZE = 20
BINS = SIZE // 2 + 1
STEPS_PER_FRAME = FRAME // HOP
LOWEST_VOICED_HZ = 10

_SINE_LEVEL, _VOICED_NOISE, _UNVOICED_NOISE = 0.1, 0.003, 0.1 / 3
_WINDOW = np.hanning(SIZE + 1)[:-1]
_ANALYSIS = np.fft.rfft(np.diag(_WINDOW)).astype(np.complex64).view(np.float32)
# Not divided by the windows' overlap of 1.5. The ONNX file leaves that out, and so do the gains.
_UNIT_BINS = np.vstack([np.eye(BINS), 1j * np.eye(BINS)])
_SYNTHESIS = (np.fft.irfft(_UNIT_BINS) * _WINDOW).astype(np.float32)


def source_spectrum(pitch: Floats, mix: Floats) -> Floats:
    """`mix` has the weight of each harmonic, then a bias. The noise is the same every time.

    The ONNX file has no noise, so its unvoiced phases are rounding error. The model was trained
    with it.
    """
    times = (np.arange(len(pitch) * FRAME) + 0.5) / FRAME - 0.5
    turns = np.cumsum(pitch, dtype=np.float64) * FRAME / SAMPLE_RATE
    phase = (np.interp(times, np.arange(len(pitch)), turns) % 1 * 2 * np.pi).astype(np.float32)
    weights, bias = mix[:-1], mix[-1]
    sines = sum(weight * np.sin(phase * number) for number, weight in enumerate(weights, start=1))
    noise = np.random.default_rng(0).standard_normal(len(phase), np.float32)
    noise *= np.linalg.norm(weights)
    is_voiced = np.repeat(pitch > LOWEST_VOICED_HZ, FRAME)
    wave = np.where(is_voiced, _SINE_LEVEL * sines + _VOICED_NOISE * noise, _UNVOICED_NOISE * noise)
    windows = sliding_window_view(np.pad(np.tanh(wave + bias), SIZE // 2, "reflect"), SIZE)[::HOP]
    bins = (np.ascontiguousarray(windows) @ _ANALYSIS).view(np.complex64)
    return np.hstack([np.abs(bins), np.angle(bins)])


class OverlapAdd:
    """The inverse STFT of the generator's output, a chunk at a time. It lags by two steps."""

    def __init__(self) -> None:
        self._tail = np.zeros((SIZE // HOP - 1, HOP), np.float32)
        self._to_drop = SIZE // 2

    def push(self, spectrum: Floats) -> Samples:
        magnitude, phase = np.exp(spectrum[:, :BINS]), np.sin(spectrum[:, BINS:])
        bins = np.hstack([magnitude * np.cos(phase), magnitude * np.sin(phase)])
        windows = (bins @ _SYNTHESIS).reshape(-1, SIZE // HOP, HOP)
        steps = np.vstack([self._tail, np.zeros((len(windows), HOP), np.float32)])
        for offset in range(SIZE // HOP):
            steps[offset : offset + len(windows)] += windows[:, offset]
        samples, self._tail = steps[: len(windows)].ravel(), steps[len(windows) :]
        dropped, self._to_drop = self._to_drop, max(self._to_drop - len(samples), 0)
        return samples[dropped:]
