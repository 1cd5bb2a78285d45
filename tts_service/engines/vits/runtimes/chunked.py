"""The base of the CPU runtimes, which run one segment at a time in chunks that grow.

The first chunk is small, because the listener waits for it. Each one after it must be made while
those before it play, even after waiting behind another turn's, so they grow step by step. They
stop growing at a fixed amount of arithmetic, which keeps that wait short whatever the voice.

The flow is nearly all weights, which every pass must fetch, so it takes longer strides than the
decoder, and its output waits in between. Arrays here are [time, channels].
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.strides import stride_end
from tts_service.engines.protocol import WorkItem
from tts_service.engines.vits.runtimes.protocol import RuntimeInfo
from tts_service.engines.vits.segment import EncoderInput, Frames, Prior

FIRST_FRAMES = 10
MAX_STRIDE = 256
MAX_THREADS = 2

FIRST_CHUNK = WorkItem("first chunk", 1)
"""It also fills the lookahead of the flow and the decoder."""
FLOW, DECODE = "flow", "decode"


@dataclass(frozen=True, slots=True)
class StageShape:
    """Of the flow or the decoder."""

    rate: int
    """Steps out for each frame in."""
    lookahead: int
    """How many frames the output trails the input by. A first chunk must be longer."""
    flops_per_frame: int


class StageState(Protocol):
    """One segment's tails in the flow or the decoder."""

    def push(self, frames: Floats, *, is_last: bool, threads: int) -> Floats: ...


@dataclass(frozen=True, slots=True)
class ChunkSchedule:
    """How far each work item goes, in frames."""

    first: int
    """Frames of audio in the first chunk."""
    flow_lookahead: int
    decoder_lookahead: int
    flow_stride: int
    decoder_stride: int

    @classmethod
    def of(
        cls, flow: StageShape, decoder: StageShape, flops_per_item: int, min_stride: int
    ) -> Self:
        flow_stride, decoder_stride = (
            min(max(flops_per_item // stage.flops_per_frame, min_stride), MAX_STRIDE)
            for stage in (flow, decoder)
        )
        return cls(FIRST_FRAMES, flow.lookahead, decoder.lookahead, flow_stride, decoder_stride)

    def decode_to(self, decoded: int, total: int) -> int:
        if not decoded:
            return min(self.first + self.decoder_lookahead, total)
        # As much again as the listener already has, and one first chunk more: 10, 20, 40 ...
        stride = min(decoded - self.decoder_lookahead + self.first, self.decoder_stride)
        return stride_end(decoded, stride, total)

    def flow_to(self, flowed: int, total: int) -> int:
        return stride_end(flowed, min(3 * flowed, self.flow_stride), total)


class ChunkedStream:
    def __init__(
        self, flow: StageState, decoder: StageState, frames: Frames, schedule: ChunkSchedule
    ) -> None:
        self._flow, self._decoder = flow, decoder
        self._frames = frames
        self._schedule = schedule
        self._latents: Floats = np.zeros((0, frames.channels), np.float32)
        """Through the flow, and waiting for the decoder."""
        self.decoded = 0

    @property
    def flowed(self) -> int:
        return self.decoded + len(self._latents)

    def upcoming(self) -> Sequence[WorkItem]:
        if not self.decoded:
            return [FIRST_CHUNK]
        total = self._frames.total
        end = self._schedule.decode_to(self.decoded, total)
        decode = [WorkItem(DECODE, end - self.decoded)] if end > self.decoded else []
        if self.flowed < end:
            return [
                WorkItem(FLOW, self._schedule.flow_to(self.flowed, total) - self.flowed),
                *decode,
            ]
        return decode

    def close(self) -> None:
        """Nothing to do: the tails are arrays that go with the stream."""

    def advance(self, threads: int) -> Samples:
        total = self._frames.total
        if self.upcoming()[0].kind == FLOW:
            self.flow_to(self._schedule.flow_to(self.flowed, total), threads)
            return np.zeros(0, np.float32)
        return self.decode_to(self._schedule.decode_to(self.decoded, total), threads)

    def flow_to(self, end: int, threads: int = 1) -> None:
        """Bring at least the frames before `end` through the flow."""
        if end <= self.flowed:
            return
        frames = self._frames.draw_to(end + self._schedule.flow_lookahead)
        is_last = self._frames.drawn == self._frames.total
        latents = self._flow.push(frames, is_last=is_last, threads=threads)
        self._latents = np.concatenate([self._latents, latents])

    def decode_to(self, end: int, threads: int = 1) -> Samples:
        """The audio stops short of frame `end` by the decoder's lookahead, until the last chunk."""
        self.flow_to(end, threads)
        count, self.decoded = end - self.decoded, end
        latents, self._latents = self._latents[:count], self._latents[count:]
        is_last = end == self._frames.total
        return self._decoder.push(latents, is_last=is_last, threads=threads).ravel()


class ChunkedRuntime(ABC):
    def __init__(
        self, flow: StageShape, decoder: StageShape, flops_per_item: int, min_stride: int
    ) -> None:
        """`flops_per_item` is what the runtime computes in a few tens of milliseconds."""
        self.schedule = ChunkSchedule.of(flow, decoder, flops_per_item, min_stride)
        min_first_samples = FIRST_FRAMES * decoder.rate // 2
        self.info = RuntimeInfo(decoder.rate, FIRST_CHUNK, min_first_samples, 1, MAX_THREADS)

    @abstractmethod
    def encode_one(self, encoder_input: EncoderInput, threads: int) -> Prior: ...

    @abstractmethod
    def new_states(self, speaker: int) -> tuple[StageState, StageState]:
        """For the flow and the decoder."""

    def encode(self, inputs: Sequence[EncoderInput], threads: int = 1) -> list[Prior]:
        return [self.encode_one(each, threads) for each in inputs]

    def open(self, frames: Frames, speaker: int) -> ChunkedStream:
        return ChunkedStream(*self.new_states(speaker), frames, self.schedule)

    def render(self, streams: Sequence[ChunkedStream], threads: int = 1) -> list[Samples]:
        return [stream.advance(threads) for stream in streams]
