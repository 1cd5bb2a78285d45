"""One segment as quanta: encode its text, then render it a chunk at a time.

The work is written as generators that read from top to bottom. Each `yield` ends a quantum.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tts_service.engines.protocol import Outline, Piece, Quantum, Script
from tts_service.engines.vits.graphs import Graphs, Prior
from tts_service.engines.vits.pace import Pace
from tts_service.engines.vits.rendering import Rendering
from tts_service.engines.vits.timing import fit_spans, leading_silence
from tts_service.engines.vits.tokens import Tokenizer, Tokens

MOST_TOKENS = 1024
"""Attention is quadratic, so more than this, half a minute of speech, is encoded in parts."""
TOKENS_PER_CHARACTER = 2.2
LONGEST_TOKEN_FRAMES = 250
LONGEST_TRIM_S = 0.5
MOMENT_S = 0.1
"""The silence that stands for a script with nothing to say."""

Step: TypeAlias = tuple[Piece, list[Quantum]]
"""What a quantum made, and the quanta from then until the next audio."""

_NO_AUDIO = Piece(np.zeros(0, np.float32))
_OPEN = Quantum("open", 1)
"""The first chunk, which also fills the lookahead of the flow and the decoder."""


@dataclass(frozen=True, slots=True)
class Delivery:
    """How a voice speaks at a speed and a variation of 1."""

    length_scale: float
    frame_noise: float
    duration_noise: float


@dataclass(frozen=True, slots=True)
class Model:
    """All that a voice's jobs share."""

    graphs: Graphs
    tokenizer: Tokenizer
    delivery: Delivery
    sample_rate: int
    pace: Pace
    gain: float = 1.0

    @property
    def hop(self) -> int:
        """Samples per frame."""
        return self.graphs.layout.decoder.rate


class VitsJob:
    def __init__(self, model: Model, script: Script, speaker: int) -> None:
        characters = sum(len(saying.ipa or saying.spoken) + 1 for saying in script.sayings)
        self._upcoming = [Quantum("encode", 3 + characters * TOKENS_PER_CHARACTER), _OPEN]
        # The generator does not refer back to the job, so a dropped job is freed at once.
        self._steps = _steps(model, script, speaker)

    def upcoming(self) -> Sequence[Quantum]:
        return self._upcoming

    def advance(self) -> Piece:
        piece, self._upcoming = next(self._steps)
        return piece


def _steps(model: Model, script: Script, speaker: int) -> Iterator[Step]:
    tokens = model.tokenizer.tokenize(script.sayings)
    if not len(tokens.ids):
        yield _silence(len(script.sayings), model.sample_rate), []
        return
    noise = _noise_for(script.seed, tokens)
    delivery = model.delivery

    parts, priors = np.split(tokens.ids, _cuts(tokens)), []
    while parts:
        ids, *parts = parts
        jitter = noise.standard_normal((len(ids), 2), np.float32)
        jitter *= delivery.duration_noise * script.variation
        priors.append(model.graphs.encode(ids, jitter, speaker))
        yield _NO_AUDIO, [*(Quantum("encode", len(part)) for part in parts), _OPEN]
    prior = Prior.joined(priors)

    stretch = np.float32(delivery.length_scale / script.speed)
    durations = np.ceil(np.fmin(prior.durations, LONGEST_TOKEN_FRAMES) * stretch)
    token_ends = durations.astype(np.int64).clip(min=1).cumsum()
    noise_scale = delivery.frame_noise * script.variation
    rendering = Rendering(model.graphs, prior, token_ends, speaker, noise, noise_scale)

    edges = [0, *(token_ends * model.hop).tolist()]
    outline = Outline(edges[-1], tuple((edges[start], edges[end]) for start, end in tokens.spans))
    yield from _trimmed(model, _chunks(model, rendering), outline)


def _chunks(model: Model, rendering: Rendering) -> Iterator[Step]:
    pace, total, gain = model.pace, rendering.frames, np.float32(model.gain)
    piece = Piece(rendering.decode_to(pace.decode_to(0, total)) * gain)
    while rendering.decoded < total:
        end = pace.decode_to(rendering.decoded, total)
        decode = Quantum("decode", end - rendering.decoded)
        while rendering.flowed < end:
            flow_end = pace.flow_to(rendering.flowed, total)
            yield piece, [Quantum("flow", flow_end - rendering.flowed), decode]
            rendering.flow_to(flow_end)
            piece = _NO_AUDIO
        yield piece, [decode]
        piece = Piece(rendering.decode_to(end) * gain)
    yield piece, []


def _trimmed(model: Model, steps: Iterator[Step], outline: Outline) -> Iterator[Step]:
    """Hold the audio back until its leading silence is known, and then give the outline."""
    rate = model.sample_rate
    most_trim = min(round(LONGEST_TRIM_S * rate), outline.length // 2)
    # A scrap of sound after the silence would run out before the next chunk came.
    least_opening = model.pace.first * model.hop // 2
    opening = _NO_AUDIO.samples
    for piece, upcoming in steps:
        opening = np.concatenate([opening, piece.samples])
        trim = leading_silence(opening, most_trim, rate)
        if trim is None or (upcoming and len(opening) - trim < least_opening):
            yield _NO_AUDIO, upcoming
            continue
        length = outline.length - trim
        spans = [(start - trim, end - trim) for start, end in outline.word_spans]
        yield Piece(opening[trim:], Outline(length, fit_spans(spans, length, rate))), upcoming
        yield from steps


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


def _silence(sayings: int, sample_rate: int) -> Piece:
    length = max(round(MOMENT_S * sample_rate), sayings)
    spans = fit_spans([(0, 0)] * sayings, length, sample_rate)
    return Piece(np.zeros(length, np.float32), Outline(length, spans))
