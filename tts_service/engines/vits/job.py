"""One segment as quanta: encode its text, then render it a chunk at a time."""

import hashlib
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tts_service.engines.protocol import Outline, Piece, Quantum, Script
from tts_service.engines.vits.graphs import Graphs, Prior
from tts_service.engines.vits.pace import Pace
from tts_service.engines.vits.rendering import Rendering
from tts_service.engines.vits.timing import fit_spans, leading_silence
from tts_service.engines.vits.tokens import Tokenizer, Tokens
from tts_service.values import Samples

MOST_TOKENS = 1024
"""Attention is quadratic, so more than this, half a minute of speech, is encoded in parts."""
TOKENS_PER_CHARACTER = 2.2
LONGEST_TOKEN_FRAMES = 250
LONGEST_TRIM_S = 0.5
MOMENT_S = 0.1
"""The silence that stands for a script with nothing to say."""

_NO_SAMPLES = np.zeros(0, np.float32)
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


class VitsJob:
    def __init__(self, model: Model, script: Script, speaker: int) -> None:
        self._model = model
        self._script = script
        self._speaker = speaker
        characters = sum(len(saying.ipa or saying.spoken) + 1 for saying in script.sayings)
        self._upcoming = [Quantum("encode", 3 + characters * TOKENS_PER_CHARACTER), _OPEN]
        self._quanta = self._run()

    def upcoming(self) -> Sequence[Quantum]:
        return self._upcoming

    def advance(self) -> Piece:
        return next(self._quanta)

    def _run(self) -> Iterator[Piece]:
        """Each `yield` ends a quantum, and is preceded by saying what comes next."""
        model, script = self._model, self._script
        tokens = model.tokenizer.tokenize(script.sayings)
        if not len(tokens.ids):
            self._upcoming = []
            yield _silence(len(script.sayings), model.sample_rate)
            return
        noise = _noise_for(script.seed, tokens)
        prior = yield from self._encode(tokens, noise)
        durations = np.fmin(prior.durations, LONGEST_TOKEN_FRAMES)
        stretch = np.float32(model.delivery.length_scale / script.speed)
        token_ends = np.ceil(durations * stretch).astype(np.int64).clip(min=1).cumsum()
        noise_scale = model.delivery.frame_noise * script.variation
        rendering = Rendering(model.graphs, prior, token_ends, self._speaker, noise, noise_scale)
        edges = np.concatenate([[0], token_ends]) * model.graphs.layout.decoder.rate
        yield from self._speak(rendering, [(int(edges[a]), int(edges[b])) for a, b in tokens.spans])

    def _encode(self, tokens: Tokens, noise: np.random.Generator) -> Generator[Piece, None, Prior]:
        scale = self._model.delivery.duration_noise * self._script.variation
        parts = np.split(tokens.ids, _cuts(tokens))
        priors = []
        for done, ids in enumerate(parts, start=1):
            jitter = noise.standard_normal((len(ids), 2), np.float32) * np.float32(scale)
            priors.append(self._model.graphs.encode(ids, jitter, self._speaker))
            self._upcoming = [*(Quantum("encode", len(ids)) for ids in parts[done:]), _OPEN]
            yield Piece(_NO_SAMPLES)
        return Prior.joined(priors)

    def _speak(self, rendering: Rendering, spans: Sequence[tuple[int, int]]) -> Iterator[Piece]:
        model = self._model
        hop = model.graphs.layout.decoder.rate
        length = rendering.frames * hop
        most_trim = min(round(LONGEST_TRIM_S * model.sample_rate), length // 2)
        # A scrap of sound that outlasts the trim would run out before the next chunk came.
        least_opening = model.pace.first * hop // 2
        chunks = self._render(rendering)
        opening = next(chunks)
        while rendering.decoded < rendering.frames:
            trim = leading_silence(opening, most_trim, model.sample_rate)
            if trim is not None and len(opening) - trim >= least_opening:
                break
            yield Piece(_NO_SAMPLES)
            opening = np.concatenate([opening, next(chunks)])
        trim = leading_silence(opening, most_trim, model.sample_rate) or 0
        spans = [(start - trim, end - trim) for start, end in spans]
        outline = Outline(length - trim, fit_spans(spans, length - trim, model.sample_rate))
        yield Piece(opening[trim:], outline)
        yield from map(Piece, chunks)

    def _render(self, rendering: Rendering) -> Iterator[Samples]:
        pace, total, gain = self._model.pace, rendering.frames, np.float32(self._model.gain)
        samples = rendering.decode_to(pace.decode_to(0, total)) * gain
        while rendering.decoded < total:
            end = pace.decode_to(rendering.decoded, total)
            decode = Quantum("decode", end - rendering.decoded)
            while rendering.flowed < end:
                flow_end = pace.flow_to(rendering.flowed, total)
                self._upcoming = [Quantum("flow", flow_end - rendering.flowed), decode]
                yield samples
                rendering.flow_to(flow_end)
                samples = _NO_SAMPLES
            self._upcoming = [decode]
            yield samples
            samples = rendering.decode_to(end) * gain
        self._upcoming = []
        yield samples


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
