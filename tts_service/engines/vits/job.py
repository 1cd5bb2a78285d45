"""One segment as work items: encode its text, then render it a chunk at a time.

The work is written as generators that read from top to bottom. Each `yield` ends a work item.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.tokens import Tokenizer
from tts_service.engines.common.trim import NO_AUDIO, Trimmer
from tts_service.engines.protocol import AudioChunk, SynthesisInput, WorkItem
from tts_service.engines.vits.chunking import ChunkSchedule
from tts_service.engines.vits.rendering import Rendering
from tts_service.engines.vits.runtimes.onnx.graphs import Graphs
from tts_service.engines.vits.segment import Scales, Segment, likely_tokens

Step: TypeAlias = tuple[AudioChunk, list[WorkItem]]
"""What a work item made, and the work items from then until the next audio."""

_OPEN = WorkItem("open", 1)
"""The first chunk, which also fills the lookahead of the flow and the decoder."""


@dataclass(frozen=True, slots=True)
class Model:
    """All that a voice's jobs share."""

    graphs: Graphs
    tokenizer: Tokenizer
    scales: Scales
    sample_rate: int
    pace: ChunkSchedule
    gain: float = 1.0

    @property
    def hop(self) -> int:
        """Samples per frame."""
        return self.graphs.layout.decoder.rate


class VitsJob:
    def __init__(self, model: Model, synthesis_input: SynthesisInput, speaker: int) -> None:
        self._upcoming = [WorkItem("encode", likely_tokens(synthesis_input)), _OPEN]
        # The generator does not refer back to the job, so a dropped job is freed at once.
        self._steps = _steps(model, synthesis_input, speaker)

    def upcoming(self) -> Sequence[WorkItem]:
        return self._upcoming

    def close(self) -> None:
        self._steps = iter(())

    def advance(self) -> AudioChunk:
        chunk, self._upcoming = next(self._steps)
        return chunk


def _steps(model: Model, synthesis_input: SynthesisInput, speaker: int) -> Iterator[Step]:
    segment = Segment(model, synthesis_input)
    if segment.is_silent:
        yield segment.silence(model.sample_rate), []
        return
    parts, priors = segment.parts, []
    while parts:
        part, *parts = parts
        priors.append(model.graphs.encode(part.ids, part.jitter, speaker))
        yield NO_AUDIO, [*(WorkItem("encode", len(later.ids)) for later in parts), _OPEN]

    frames = segment.frames(priors)
    least_opening = model.pace.first * model.hop // 2
    trimmer = Trimmer(segment.alignment(frames, model.hop), model.sample_rate, least_opening)
    for samples, upcoming in _chunks(model, Rendering(model.graphs, frames, speaker)):
        yield trimmer.push(samples), upcoming


def _chunks(model: Model, rendering: Rendering) -> Iterator[tuple[Samples, list[WorkItem]]]:
    pace, total, gain = model.pace, rendering.frames, np.float32(model.gain)
    samples = rendering.decode_to(pace.decode_to(0, total)) * gain
    while rendering.decoded < total:
        end = pace.decode_to(rendering.decoded, total)
        decode = WorkItem("decode", end - rendering.decoded)
        while rendering.flowed < end:
            flow_end = pace.flow_to(rendering.flowed, total)
            yield samples, [WorkItem("flow", flow_end - rendering.flowed), decode]
            rendering.flow_to(flow_end)
            samples = NO_AUDIO.samples
        yield samples, [decode]
        samples = rendering.decode_to(end) * gain
    yield samples, []
