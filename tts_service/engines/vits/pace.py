"""How many frames each chunk has.

The first is small, because the listener waits for it. Each one after it must be made while those
before it play, even after waiting behind another turn's, so they grow step by step. They stop
growing at a fixed amount of arithmetic, which keeps that wait short whatever the voice.
"""

from dataclasses import dataclass
from typing import Self

from tts_service.engines.vits.graphs import Layout

FIRST_FRAMES = 10
QUANTUM_FLOPS = 3e9
FEWEST_STEADY_FRAMES = 12
"""Under this, a large voice spends its time fetching weights."""
MOST_STEADY_FRAMES = 64


@dataclass(frozen=True, slots=True)
class Pace:
    first: int
    steady: int

    @classmethod
    def of(cls, layout: Layout) -> Self:
        frames = QUANTUM_FLOPS // (layout.flow.flops_per_frame + layout.decoder.flops_per_frame)
        return cls(FIRST_FRAMES, int(min(max(frames, FEWEST_STEADY_FRAMES), MOST_STEADY_FRAMES)))

    def frames(self, chunks_made: int, remaining: int) -> int:
        frames = min(self.first << min(chunks_made, 8), self.steady)
        # A scrap left at the end would cost a pass of its own.
        return remaining if chunks_made and remaining <= frames * 1.25 else frames
