"""How far each work item goes, in frames.

The first chunk is small, because the listener waits for it. Each one after it must be made while
those before it play, even after waiting behind another turn's, so they grow step by step. They
stop growing at a fixed amount of arithmetic, which keeps that wait short whatever the voice.

The flow is nearly all weights, which every pass must fetch, so it takes longer strides.
"""

from dataclasses import dataclass
from typing import Self

from tts_service.engines.vits.runtimes.onnx.graphs import Layout, StreamLayout

FIRST_FRAMES = 10
WORK_ITEM_FLOPS = 3_900_000_000
FEWEST_STEADY_FRAMES = 10
MOST_STEADY_FRAMES = 256


@dataclass(frozen=True, slots=True)
class ChunkSchedule:
    first: int
    """Frames of audio in the first chunk."""
    lookahead: int
    """How many more than that the decoder must be given."""
    decoder_stride: int
    flow_stride: int

    @classmethod
    def of(cls, layout: Layout) -> Self:
        strides = _steady_stride(layout.decoder), _steady_stride(layout.flow)
        return cls(FIRST_FRAMES, layout.decoder.lookahead, *strides)

    def decode_to(self, decoded: int, total: int) -> int:
        if not decoded:
            return min(self.first + self.lookahead, total)
        # As much again as the listener already has, and one first chunk more: 10, 20, 40 ...
        stride = min(decoded - self.lookahead + self.first, self.decoder_stride)
        return _stride_end(decoded, stride, total)

    def flow_to(self, flowed: int, total: int) -> int:
        return _stride_end(flowed, min(3 * flowed, self.flow_stride), total)


def _steady_stride(stream: StreamLayout) -> int:
    frames = WORK_ITEM_FLOPS // stream.flops_per_frame
    return min(max(frames, FEWEST_STEADY_FRAMES), MOST_STEADY_FRAMES)


def _stride_end(start: int, stride: int, total: int) -> int:
    # A scrap left at the end would cost a pass of its own.
    return total if total - start <= stride * 1.25 else start + stride
