"""One segment as quanta that can share passes with other segments'.

A job says what it needs next and is then handed the result. Asking changes nothing that a second
asking would see, so a pass can fail and be run again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tts_service.engines.protocol import Piece, Quantum, Script
from tts_service.engines.vits.batched.runner import FIRST_FRAMES, Chunk, Rendered, Text
from tts_service.engines.vits.batched.self_check import Runtime
from tts_service.engines.vits.graphs import Prior
from tts_service.engines.vits.segment import Delivery, Frames, Segment, likely_tokens
from tts_service.engines.vits.timing import NO_AUDIO, Trimmer
from tts_service.engines.vits.tokens import Tokenizer

ENCODE, RENDER = "encode", "render"


@dataclass(frozen=True, slots=True)
class BatchedModel:
    """All that a voice's jobs share."""

    runtime: Runtime
    tokenizer: Tokenizer
    delivery: Delivery
    sample_rate: int
    gain: float


class BatchedJob:
    # Set once the whole text is encoded.
    chunk: Chunk
    _frames: Frames
    _trimmer: Trimmer

    def __init__(self, model: BatchedModel, script: Script, speaker: int) -> None:
        self._model = model
        self._script = script
        self._speaker = speaker
        self._segment: Segment | None = None
        self._priors: list[Prior] = []
        self._render = Quantum(RENDER, model.runtime.renderer.chunk_frames)
        self._upcoming = [Quantum(ENCODE, likely_tokens(script)), self._render]

    def upcoming(self) -> Sequence[Quantum]:
        return self._upcoming

    def text(self) -> Text:
        return Text(self._read().parts[len(self._priors)], self._speaker)

    def take_prior(self, prior: Prior) -> Piece:
        model, segment, renderer = self._model, self._read(), self._model.runtime.renderer
        if segment.is_silent:
            self._upcoming = []
            return segment.silence(model.sample_rate)
        self._priors.append(prior)
        parts = segment.parts[len(self._priors) :]
        self._upcoming = [*(Quantum(ENCODE, len(part.ids)) for part in parts), self._render]
        if not parts:
            frames = self._frames = segment.frames(self._priors)
            outline = segment.outline(frames, renderer.hop)
            self._trimmer = Trimmer(outline, model.sample_rate, FIRST_FRAMES * renderer.hop // 4)
            opening = frames.draw_to(renderer.chunk_frames)
            self.chunk = Chunk(opening, 0, frames.total, self._speaker, tails=None)
        return NO_AUDIO

    def take_audio(self, rendered: Rendered) -> Piece:
        size = self._model.runtime.renderer.chunk_frames
        start = self.chunk.start + size
        frames = self._frames.draw_to(start + size)
        self.chunk = replace(self.chunk, frames=frames, start=start, tails=rendered.tails)
        if rendered.tails is None:
            self._upcoming = []
        return self._trimmer.push(rendered.samples * np.float32(self._model.gain))

    def _read(self) -> Segment:
        self._segment = self._segment or Segment(self._model, self._script)
        return self._segment


def advance(runtime: Runtime, jobs: Sequence[BatchedJob]) -> list[Piece]:
    """The jobs' next quanta are of one kind. None is changed until all have their results."""
    if jobs[0].upcoming()[0].kind == ENCODE:
        priors = runtime.encoder.encode([job.text() for job in jobs])
        return list(map(BatchedJob.take_prior, jobs, priors))
    rendered = runtime.renderer.render([job.chunk for job in jobs])
    return list(map(BatchedJob.take_audio, jobs, rendered))
