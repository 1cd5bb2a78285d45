"""One segment as work items that can share passes with other segments'.

A job says what it needs next and is then handed the result. Asking changes nothing that a second
asking would see, so a pass can fail and be run again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tts_service.engines.common.tokens import Tokenizer
from tts_service.engines.common.trim import NO_AUDIO, Trimmer
from tts_service.engines.protocol import AudioChunk, SynthesisInput, WorkItem
from tts_service.engines.vits.runtimes.onnx.graphs import Prior
from tts_service.engines.vits.runtimes.torch.runner import FIRST_FRAMES, Chunk, Rendered, Text
from tts_service.engines.vits.runtimes.torch.self_check import Runtime
from tts_service.engines.vits.segment import Frames, Scales, Segment, likely_tokens

ENCODE, RENDER = "encode", "render"


@dataclass(frozen=True, slots=True)
class BatchedModel:
    """All that a voice's jobs share."""

    runtime: Runtime
    tokenizer: Tokenizer
    scales: Scales
    sample_rate: int
    gain: float


class BatchedJob:
    # Set once the whole text is encoded.
    chunk: Chunk
    _frames: Frames
    _trimmer: Trimmer

    def __init__(self, model: BatchedModel, synthesis_input: SynthesisInput, speaker: int) -> None:
        self._model = model
        self._synthesis_input = synthesis_input
        self._speaker = speaker
        self._segment: Segment | None = None
        self._priors: list[Prior] = []
        self._render = WorkItem(RENDER, model.runtime.renderer.chunk_frames)
        self._upcoming = [WorkItem(ENCODE, likely_tokens(synthesis_input)), self._render]

    def upcoming(self) -> Sequence[WorkItem]:
        return self._upcoming

    def close(self) -> None:
        self.__dict__.pop("chunk", None)

    def text(self) -> Text:
        return Text(self._read().parts[len(self._priors)], self._speaker)

    def take_prior(self, prior: Prior) -> AudioChunk:
        model, segment, renderer = self._model, self._read(), self._model.runtime.renderer
        if segment.is_silent:
            self._upcoming = []
            return segment.silence(model.sample_rate)
        self._priors.append(prior)
        parts = segment.parts[len(self._priors) :]
        self._upcoming = [*(WorkItem(ENCODE, len(part.ids)) for part in parts), self._render]
        if not parts:
            frames = self._frames = segment.frames(self._priors)
            alignment = segment.alignment(frames, renderer.hop)
            self._trimmer = Trimmer(alignment, model.sample_rate, FIRST_FRAMES * renderer.hop // 4)
            opening = frames.draw_to(renderer.chunk_frames)
            self.chunk = Chunk(opening, 0, frames.total, self._speaker, tails=None)
        return NO_AUDIO

    def take_audio(self, rendered: Rendered) -> AudioChunk:
        size = self._model.runtime.renderer.chunk_frames
        start = self.chunk.start + size
        frames = self._frames.draw_to(start + size)
        self.chunk = replace(self.chunk, frames=frames, start=start, tails=rendered.tails)
        if rendered.tails is None:
            self._upcoming = []
        return self._trimmer.push(rendered.samples * np.float32(self._model.gain))

    def _read(self) -> Segment:
        self._segment = self._segment or Segment(self._model, self._synthesis_input)
        return self._segment


def advance(runtime: Runtime, jobs: Sequence[BatchedJob]) -> list[AudioChunk]:
    """The jobs' next work items are of one kind. None is changed until all have their results."""
    if jobs[0].upcoming()[0].kind == ENCODE:
        priors = runtime.encoder.encode([job.text() for job in jobs])
        return list(map(BatchedJob.take_prior, jobs, priors))
    rendered = runtime.renderer.render([job.chunk for job in jobs])
    return list(map(BatchedJob.take_audio, jobs, rendered))
