"""One segment as quanta: encode its text, then render it a chunk at a time.

The work is written as generators that read from top to bottom. Each `yield` ends a quantum.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tts_service.engines.protocol import Piece, Quantum, Script
from tts_service.engines.vits.graphs import Graphs
from tts_service.engines.vits.pace import Pace
from tts_service.engines.vits.rendering import Rendering
from tts_service.engines.vits.segment import Delivery, Segment, likely_tokens
from tts_service.engines.vits.timing import NO_AUDIO, Trimmer
from tts_service.engines.vits.tokens import Tokenizer
from tts_service.values import Samples

Step: TypeAlias = tuple[Piece, list[Quantum]]
"""What a quantum made, and the quanta from then until the next audio."""

_OPEN = Quantum("open", 1)
"""The first chunk, which also fills the lookahead of the flow and the decoder."""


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
        self._upcoming = [Quantum("encode", likely_tokens(script)), _OPEN]
        # The generator does not refer back to the job, so a dropped job is freed at once.
        self._steps = _steps(model, script, speaker)

    def upcoming(self) -> Sequence[Quantum]:
        return self._upcoming

    def advance(self) -> Piece:
        piece, self._upcoming = next(self._steps)
        return piece


def _steps(model: Model, script: Script, speaker: int) -> Iterator[Step]:
    segment = Segment(model, script)
    if segment.is_silent:
        yield segment.silence(model.sample_rate), []
        return
    parts, priors = segment.parts, []
    while parts:
        part, *parts = parts
        priors.append(model.graphs.encode(part.ids, part.jitter, speaker))
        yield NO_AUDIO, [*(Quantum("encode", len(later.ids)) for later in parts), _OPEN]

    frames = segment.frames(priors)
    least_opening = model.pace.first * model.hop // 2
    trimmer = Trimmer(segment.outline(frames, model.hop), model.sample_rate, least_opening)
    for samples, upcoming in _chunks(model, Rendering(model.graphs, frames, speaker)):
        yield trimmer.push(samples), upcoming


def _chunks(model: Model, rendering: Rendering) -> Iterator[tuple[Samples, list[Quantum]]]:
    pace, total, gain = model.pace, rendering.frames, np.float32(model.gain)
    samples = rendering.decode_to(pace.decode_to(0, total)) * gain
    while rendering.decoded < total:
        end = pace.decode_to(rendering.decoded, total)
        decode = Quantum("decode", end - rendering.decoded)
        while rendering.flowed < end:
            flow_end = pace.flow_to(rendering.flowed, total)
            yield samples, [Quantum("flow", flow_end - rendering.flowed), decode]
            rendering.flow_to(flow_end)
            samples = NO_AUDIO.samples
        yield samples, [decode]
        samples = rendering.decode_to(end) * gain
    yield samples, []
