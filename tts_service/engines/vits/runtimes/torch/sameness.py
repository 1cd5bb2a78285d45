"""Compares the batched network with the plain one, at every shape."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.reference import ReferenceRuntime
from tts_service.engines.vits.runtimes.torch.pool import StoredTails
from tts_service.engines.vits.runtimes.torch.runner import (
    TEXT_LENGTHS,
    ChunkInput,
    Encoder,
    Renderer,
)
from tts_service.engines.vits.segment import EncoderInput, Prior, TokenizedSegment

MIN_DB = 40.0


@dataclass(frozen=True, slots=True)
class Reference:
    """What the plain network makes of a sentence."""

    texts: dict[int, tuple[EncoderInput, Prior]]
    """For each padded length, a text that nearly fills it."""
    frames: Floats
    speaker: int
    samples: Samples

    @classmethod
    def of(cls, network: Vits, segment: TokenizedSegment) -> Self:
        plain, part = ReferenceRuntime(network), segment.parts[0]
        texts = {}
        for steps in TEXT_LENGTHS:
            again = np.arange(steps - 5) % len(part.ids)
            text = EncoderInput(part.ids[again], part.noise[again], part.speaker)
            texts[steps] = text, plain.encode_one(text)
        source = segment.frames(plain.encode([part]))
        frames = source.draw_to(source.total)
        return cls(texts, frames, part.speaker, plain.render_one(frames, part.speaker))

    def agreement_db(self, encoder: Encoder, renderer: Renderer) -> float:
        """The worst over every shape, and every place in it."""
        return min(ratio_db(*pair) for pair in self._pairs(encoder, renderer))

    def _pairs(self, encoder: Encoder, renderer: Renderer) -> Iterator[tuple[Floats, Floats]]:
        for shape in encoder.buckets.launches:
            text, expected = self.texts[shape.steps]
            for prior in encoder.encode([text] * shape.batch):
                yield expected.mean, prior.mean
                yield expected.deviation, prior.deviation
                yield expected.durations, prior.durations
        for shape in renderer.buckets.launches:
            for samples in render_together(renderer, [self.frames] * shape.batch, self.speaker):
                yield self.samples, samples


def render_together(renderer: Renderer, streams: Sequence[Floats], speaker: int) -> list[Samples]:
    """Each stream's frames from start to end, in shared passes."""
    audio: list[list[Samples]] = [[] for _ in streams]
    unfinished: dict[int, StoredTails] = dict.fromkeys(range(len(streams)))
    start = 0
    while unfinished:
        end = start + renderer.chunk_frames
        chunks = [
            ChunkInput(streams[index][start:end], start, len(streams[index]), speaker, tails)
            for index, tails in unfinished.items()
        ]
        rendered = dict(zip(unfinished, renderer.render(chunks), strict=True))
        for index, each in rendered.items():
            renderer.pool.release(unfinished[index])
            audio[index].append(each.samples)
        unfinished = {i: each.tails for i, each in rendered.items() if each.tails is not None}
        start = end
    return [np.concatenate(own) for own in audio]


def ratio_db(expected: Floats, made: Floats) -> float:
    signal, noise = (float(np.linalg.norm(each)) for each in (expected, made - expected))
    if not math.isfinite(noise):
        return -math.inf
    return 20 * math.log10(signal / noise) if noise else math.inf
