"""Everything that decides how a segment sounds, apart from the network: tokens, noise, durations.

All runtimes share it, so a seed gives the same speech on each.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tts_service.engines.common.arrays import Floats, Integers
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.common.trim import EMPTY_SEGMENT_S, fit_spans
from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput

MAX_TOKENS = 1024
"""Attention is quadratic, so more than this, half a minute of speech, is encoded in parts."""
TOKENS_PER_CHARACTER = 2.2
LONGEST_TOKEN_FRAMES = 250
_STRETCHES = 1024
_RANDOM = np.random.default_rng()
_NOISE_POOL = _RANDOM.standard_normal(2**16, np.float32)

Noise: TypeAlias = Callable[[int, int], Floats]
"""Draws this many rows and channels from the standard normal distribution."""


@dataclass(frozen=True, slots=True)
class Scales:
    """A voice's length and noise scales, at a speed and a variation of 1."""

    length_scale: float
    frame_noise: float
    duration_noise: float


@dataclass(frozen=True, slots=True)
class EncoderInput:
    """As much of a segment's text as is encoded at once."""

    ids: Integers
    noise: Floats
    """For the duration predictor: two channels for each token."""
    speaker: int

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, slots=True)
class Prior:
    """The encoder's output: for each token, a Gaussian over its frames, and their number."""

    mean: Floats
    deviation: Floats
    durations: Floats
    """In frames, not yet rounded."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.mean for part in parts]),
            np.concatenate([part.deviation for part in parts]),
            np.concatenate([part.durations for part in parts]),
        )


class Frames:
    """The flow's input. Its noise is drawn frame by frame, so chunking cannot change it."""

    def __init__(
        self, prior: Prior, token_ends: Integers, noise: Noise, noise_scale: float
    ) -> None:
        """`token_ends` counts frames."""
        self._prior = prior
        self._noise = noise
        self._noise_scale = noise_scale
        self.token_ends = token_ends
        self.channels: int = prior.mean.shape[1]
        self.total = int(token_ends[-1])
        self.drawn = 0

    def draw_to(self, end: int) -> Floats:
        """The frames from the last call's end to this one's, as far as there are any."""
        end = min(end, self.total)
        tokens = self.token_ends.searchsorted(np.arange(self.drawn, end), side="right")
        frames = self._noise(len(tokens), self.channels)
        frames *= self._prior.deviation[tokens]
        frames *= self._noise_scale
        frames += self._prior.mean[tokens]
        self.drawn = end
        return frames


class TokenizedSegment:
    def __init__(
        self, tokens: Tokens, synthesis_input: SynthesisInput, scales: Scales, speaker: int
    ) -> None:
        self.tokens = tokens
        self._input = synthesis_input
        self._scales = scales
        self._noise = _noise_for(synthesis_input.seed, tokens)
        self.is_silent = not len(tokens.ids)
        # A silent segment is encoded as one token, so that no runtime has to take an empty text.
        all_ids = np.zeros(1, np.int64) if self.is_silent else tokens.ids
        scale = scales.duration_noise * synthesis_input.variation
        self.parts = [
            EncoderInput(ids, self._noise(len(ids), 2) * scale, speaker)
            for ids in np.split(all_ids, _cuts(tokens))
        ]

    def frames(self, priors: Sequence[Prior]) -> Frames:
        """From what the encoder made of each part."""
        prior = Prior.joined(priors) if len(priors) > 1 else priors[0]
        durations = np.fmin(prior.durations, LONGEST_TOKEN_FRAMES)
        durations *= np.float32(self._scales.length_scale)
        token_ends = _token_ends(durations, self._input.speed)
        noise_scale = self._scales.frame_noise * self._input.variation
        return Frames(prior, token_ends, self._noise, noise_scale)

    def silence(self, sample_rate: int) -> AudioChunk:
        words = len(self._input.words)
        length = max(round(EMPTY_SEGMENT_S * sample_rate), words)
        spans = fit_spans([(0, 0)] * words, length, sample_rate)
        return AudioChunk(np.zeros(length, np.float32), Alignment(length, spans))


def likely_tokens(synthesis_input: SynthesisInput) -> float:
    """A guess that is cheap enough for the event loop."""
    characters = sum(len(word.ipa or word.spoken) + 1 for word in synthesis_input.words)
    return 3 + characters * TOKENS_PER_CHARACTER


def _token_ends(durations: Floats, speed: float) -> Integers:
    """Each token's last frame, such that the whole is shorter by the factor `speed`.

    The model rounds each duration up, so dividing them by 2 would give only 1.7 times the speed.
    This looks for the stretch that fits, and drops frames only once each token is down to one.
    """

    def ends(stretch: float) -> Integers:
        frames: Integers = np.ceil(durations * np.float32(stretch)).astype(np.int64)
        return frames.clip(min=1).cumsum()

    natural = ends(1.0)
    if speed == 1:
        return natural
    wanted = max(round(natural[-1] / speed), 1)
    longest = 4 / speed
    step = bisect_left(range(_STRETCHES), wanted, key=lambda n: ends(longest * n / _STRETCHES)[-1])
    fitted = ends(longest * step / _STRETCHES)
    exact: Integers = np.rint(fitted * (wanted / int(fitted[-1]))).astype(np.int64)
    return exact


def seeded_noise(*seed: int) -> Noise:
    generator = np.random.default_rng(seed)
    return lambda rows, channels: generator.standard_normal((rows, channels), np.float32)


def pooled_noise(rows: int, channels: int) -> Floats:
    """Each row is a slice of one pool. Fresh numbers would be a tenth of a GPU's host's work."""
    slices = _pool_slices(channels)
    return slices[_RANDOM.integers(len(slices), size=rows)]


@lru_cache
def _pool_slices(channels: int) -> Floats:
    return sliding_window_view(_NOISE_POOL, channels)


def _noise_for(seed: int | None, tokens: Tokens) -> Noise:
    if seed is None:
        return pooled_noise
    content = hashlib.blake2b(tokens.ids.tobytes(), digest_size=16).digest()
    return seeded_noise(seed, int.from_bytes(content))


def _cuts(tokens: Tokens) -> list[int]:
    """Where to split the ids into parts of at most MAX_TOKENS, between words if possible."""
    cuts = [0]
    while (limit := cuts[-1] + MAX_TOKENS) < len(tokens.ids):
        fitting = (start for start in tokens.word_starts if cuts[-1] < start <= limit)
        cuts.append(max(fitting, default=limit))
    return cuts[1:]
