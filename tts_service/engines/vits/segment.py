"""Everything that decides how a segment sounds, apart from the network: both runtimes share it."""

import hashlib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tts_service.engines.common.tokens import Tokenizer, Tokens
from tts_service.engines.common.trim import fit_spans
from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput
from tts_service.engines.vits.runtimes.onnx.graphs import Floats, Integers, Prior

MOST_TOKENS = 1024
"""Attention is quadratic, so more than this, half a minute of speech, is encoded in parts."""
TOKENS_PER_CHARACTER = 2.2
LONGEST_TOKEN_FRAMES = 250
_STRETCHES = 1024
MOMENT_S = 0.1
"""The silence that stands for a input with nothing to say."""


@dataclass(frozen=True, slots=True)
class Scales:
    """How a voice speaks at a speed and a variation of 1."""

    length_scale: float
    frame_noise: float
    duration_noise: float


class Reciter(Protocol):
    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def scales(self) -> Scales: ...


@dataclass(frozen=True, slots=True)
class Part:
    """As much of a segment's text as is encoded at once."""

    ids: Integers
    jitter: Floats
    """The duration predictor's noise."""


class Frames:
    """The flow's input. Its noise is drawn frame by frame, so chunking cannot change it."""

    def __init__(
        self, prior: Prior, token_ends: Integers, noise: np.random.Generator, noise_scale: float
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
        frames = self._prior.mean[tokens]
        noise = self._noise.standard_normal(frames.shape, np.float32)
        frames += noise * self._prior.deviation[tokens] * self._noise_scale
        self.drawn = end
        return frames


class Segment:
    def __init__(self, reciter: Reciter, synthesis_input: SynthesisInput) -> None:
        self._synthesis_input = synthesis_input
        self._scales = reciter.scales
        self._tokens = reciter.tokenizer.tokenize(synthesis_input.words)
        self._noise = _noise_for(synthesis_input.seed, self._tokens)
        self.is_silent = not len(self._tokens.ids)
        scale = self._scales.duration_noise * synthesis_input.variation
        self.parts = [
            Part(ids, self._noise.standard_normal((len(ids), 2), np.float32) * scale)
            for ids in np.split(self._tokens.ids, _cuts(self._tokens))
        ]

    def frames(self, priors: Sequence[Prior]) -> Frames:
        """From what the encoder made of each part."""
        prior = Prior.joined(priors)
        durations = np.fmin(prior.durations, LONGEST_TOKEN_FRAMES)
        durations *= np.float32(self._scales.length_scale)
        token_ends = _token_ends(durations, self._synthesis_input.speed)
        noise_scale = self._scales.frame_noise * self._synthesis_input.variation
        return Frames(prior, token_ends, self._noise, noise_scale)

    def alignment(self, frames: Frames, hop: int) -> Alignment:
        """Before the leading silence is trimmed."""
        edges = [0, *(frames.token_ends * hop).tolist()]
        spans = tuple((edges[start], edges[end]) for start, end in self._tokens.spans)
        return Alignment(edges[-1], spans)

    def silence(self, sample_rate: int) -> AudioChunk:
        spoken_words = len(self._synthesis_input.words)
        length = max(round(MOMENT_S * sample_rate), spoken_words)
        spans = fit_spans([(0, 0)] * spoken_words, length, sample_rate)
        return AudioChunk(np.zeros(length, np.float32), Alignment(length, spans))


def likely_tokens(synthesis_input: SynthesisInput) -> float:
    """A guess that is cheap enough for the event loop."""
    characters = sum(
        len(spoken_word.ipa or spoken_word.spoken) + 1 for spoken_word in synthesis_input.words
    )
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


def _noise_for(seed: int | None, tokens: Tokens) -> np.random.Generator:
    if seed is None:
        return np.random.default_rng()
    content = hashlib.blake2b(tokens.ids.tobytes(), digest_size=16).digest()
    return np.random.default_rng([seed, int.from_bytes(content)])


def _cuts(tokens: Tokens) -> list[int]:
    """Where to split the ids into parts of at most MOST_TOKENS, between words if possible."""
    cuts = [0]
    while (limit := cuts[-1] + MOST_TOKENS) < len(tokens.ids):
        fitting = (start for start in tokens.word_starts if cuts[-1] < start <= limit)
        cuts.append(max(fitting, default=limit))
    return cuts[1:]
