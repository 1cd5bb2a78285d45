"""What the decoder and the generator are given, from a style and the prosody that it led to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tts_service.engines.common.arrays import Floats, Integers
from tts_service.engines.kokoro.spectra import STEPS_PER_FRAME, source_spectrum

COARSE_STEPS_PER_FRAME = 10


@dataclass(frozen=True, slots=True)
class Prosody:
    """How a run of tokens is to be said."""

    style: Floats
    """The half of the speaker's style that sets the timbre."""
    durations: Integers
    """The frames of each token, and of the padding token at each end."""
    text: Floats
    """The tokens' encodings, with a step for every two frames."""
    pitch: Floats
    """In Hz, for each frame."""
    energy: Floats
    """A logarithm, for each frame."""

    @property
    def frames(self) -> int:
        return len(self.pitch)


@dataclass(frozen=True, slots=True)
class Inputs:
    """The arguments of the decoder or the generator."""

    arrays: tuple[Floats, ...]
    """Each is [time, channels]."""
    conditions: Floats
    """For each channel of its norms, a gain and a shift. To stream, also a mean and a deviation."""

    def frames(self, start: int, end: int, surplus: int = 0) -> list[Floats]:
        """Part of the generator's arrays. A whole source has one step after its last frame."""
        latents, windows, source = self.arrays
        return [
            latents[start:end],
            windows[start * COARSE_STEPS_PER_FRAME : end * COARSE_STEPS_PER_FRAME],
            source[start * STEPS_PER_FRAME : end * STEPS_PER_FRAME + surplus],
        ]


@dataclass(frozen=True, slots=True)
class Conditioning:
    """The weights that act outside the decoder and the generator."""

    decoder_styling: Floats
    """[2, channels, style + 1]: a linear map to each norm channel's gain and shift."""
    generator_styling: Floats
    source_mix: Floats

    def save(self, path: Path) -> None:
        np.savez(path, self.decoder_styling, self.generator_styling, self.source_mix)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(*arrays.values())

    def for_decoder(self, prosody: Prosody) -> Inputs:
        curves = _windows(np.stack([prosody.pitch, prosody.energy], axis=1), taps=3, stride=2)
        return Inputs((prosody.text, curves), _styled(self.decoder_styling, prosody))

    def for_generator(
        self, prosody: Prosody, latents: Floats, source: Floats | None = None
    ) -> Inputs:
        if source is None:
            source = source_spectrum(prosody.pitch, self.source_mix)
        stride = STEPS_PER_FRAME // COARSE_STEPS_PER_FRAME
        windows = _windows(source, taps=2 * stride, stride=stride)
        return Inputs((latents, windows, source), _styled(self.generator_styling, prosody))


def _styled(styling: Floats, prosody: Prosody) -> Floats:
    return styling @ np.append(prosody.style, np.float32(1))


def _windows(steps: Floats, taps: int, stride: int) -> Floats:
    """What each step of a strided convolution reads, which makes it a linear layer."""
    padding = (taps - stride + 1) // 2
    windows = sliding_window_view(np.pad(steps, ((padding, padding), (0, 0))), taps, axis=0)
    return windows[::stride].reshape(-1, taps * steps.shape[1])
