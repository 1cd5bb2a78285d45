"""Encodes texts and renders chunks in batches. Nothing here changes what it is given."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.nn.carry import Carry
from tts_service.engines.common.nn.masked_tails import (
    PROBE_FRAMES,
    WORD,
    MaskedTails,
    StateLayout,
)
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.torch.buckets import Buckets, Launch, Shape
from tts_service.engines.vits.runtimes.torch.pool import StoredTails, TailPool
from tts_service.engines.vits.segment import MAX_TOKENS, EncoderInput, Prior

TEXT_LENGTHS = (MAX_TOKENS // 8, MAX_TOKENS // 4, MAX_TOKENS // 2, MAX_TOKENS)
FIRST_FRAMES = 32
"""The least audio in a first chunk. The rest of it goes to fill the network's lookahead."""

Module = TypeVar("Module", bound=nn.Module)


@dataclass(frozen=True, slots=True)
class BatchSizes:
    text_batches: tuple[int, ...]
    tokens_per_batch: int
    chunk_batches: tuple[int, ...]
    pool_bytes: int


@dataclass(frozen=True, eq=False, slots=True)
class ChunkInput:
    frames: Floats
    """Fewer than a chunk's worth at the end of the stream, and none after it."""
    start: int
    total: int
    speaker: int
    tails: StoredTails

    def __len__(self) -> int:
        return len(self.frames)


@dataclass(frozen=True, slots=True)
class ChunkOutput:
    samples: Samples
    tails: StoredTails
    """For the next chunk. None if this was the last."""


class Encoder:
    """Always in single precision: a duration that rounds the other way moves all that follows."""

    def __init__(self, network: Vits, device: torch.device, sizes: BatchSizes) -> None:
        text_encoder = _placed(network.text_encoder, device, torch.float32)
        predictor = _placed(network.duration_predictor, device, torch.float32)
        compute = partial(_encode, text_encoder, predictor)

        def prepare(shape: Shape) -> Launch:
            ids, noise = torch.zeros(shape, dtype=torch.int64), torch.zeros(*shape, 2)
            items = torch.tensor([[0, 1]] * shape.batch)
            return Launch(compute, [ids, noise, items], device)

        shapes = [Shape(batch, steps) for batch in sizes.text_batches for steps in TEXT_LENGTHS]
        fitting = [each for each in shapes if each.batch * each.steps <= sizes.tokens_per_batch]
        self.buckets = Buckets(fitting, prepare)

    def encode(self, texts: Sequence[EncoderInput]) -> list[Prior]:
        return self.buckets.map(self._run, texts)

    def _run(self, launch: Launch, texts: Sequence[EncoderInput]) -> list[Prior]:
        ids, noise, items = launch.inputs
        for place, text in enumerate(texts):
            ids[place, : len(text)] = text.ids
            noise[place, : len(text)] = text.noise
            items[place] = text.speaker, len(text)
        output = launch.run()
        encoded = [output[place, : len(text)].copy() for place, text in enumerate(texts)]
        half = (output.shape[2] - 1) // 2
        return [Prior(each[:, :half], each[:, half:-1], each[:, -1]) for each in encoded]


def _encode(
    text_encoder: nn.Module, predictor: nn.Module, ids: Tensor, noise: Tensor, items: Tensor
) -> Tensor:
    speaker, length = items.unbind(1)
    absent = (torch.arange(ids.shape[1], device=ids.device) >= length[:, None]).unsqueeze(2)
    hidden, mean, deviation = text_encoder(ids, absent)
    durations = predictor(hidden, noise, speaker, absent)
    return torch.cat([mean, deviation, durations.unsqueeze(2)], dim=2)


class Renderer:
    """The flow and the decoder as one stream, so that new turns and old share every pass."""

    def __init__(
        self, network: Vits, device: torch.device, dtype: torch.dtype, sizes: BatchSizes
    ) -> None:
        channels = network.text_encoder.latent_channels
        streams = _Streams(network, device, dtype)
        silence = torch.zeros(1, PROBE_FRAMES, channels, device=device)
        layout = StateLayout.of(partial(streams, silence, torch.tensor([0], device=device)))
        self.hop, self._lag = layout.output.rate, layout.output.lag
        self.chunk_frames = 16 * math.ceil((self._lag / self.hop + FIRST_FRAMES) / 16)

        largest = max(sizes.chunk_batches)
        count = largest + sizes.pool_bytes // (layout.width * WORD.itemsize)
        self.pool = TailPool(torch.zeros(count, layout.width, dtype=WORD, device=device), largest)
        compute = partial(_render, streams, layout, self.pool.rows)

        def prepare(shape: Shape) -> Launch:
            items = torch.tensor([_idle(place) for place in range(shape.batch)])
            return Launch(compute, [torch.zeros(*shape, channels), items], device)

        self.buckets = Buckets((Shape(n, self.chunk_frames) for n in sizes.chunk_batches), prepare)

    def render(self, chunks: Sequence[ChunkInput]) -> list[ChunkOutput]:
        """The caller releases the tails that it passed in, once it has taken the new ones."""
        rows = {chunk: self.pool.reserve() for chunk in chunks}
        outputs: list[ChunkOutput] = []
        try:
            outputs = self.buckets.map(partial(self._run, rows), chunks)
        finally:
            for unused in set(rows.values()) - {output.tails for output in outputs}:
                self.pool.release(unused)
        return outputs

    def _run(
        self,
        reserved: Mapping[ChunkInput, int | None],
        launch: Launch,
        chunks: Sequence[ChunkInput],
    ) -> list[ChunkOutput]:
        frames, items = launch.inputs
        rows = [reserved[chunk] for chunk in chunks]
        # A place that kept its last item would write to a row that is now another stream's.
        items[:] = [_idle(place) for place in range(len(items))]
        for place, (chunk, row) in enumerate(zip(chunks, rows, strict=True)):
            frames[place, : len(chunk)] = chunk.frames
            source, target = self.pool.locate(chunk.tails, place), row or place
            items[place] = chunk.speaker, chunk.start, chunk.total, source, target
        output, rendered = launch.run(), []
        for place, (chunk, row) in enumerate(zip(chunks, rows, strict=True)):
            first = chunk.start * self.hop - self._lag
            end = chunk.total * self.hop - first
            samples = output[place, max(-first, 0) : end].copy()
            if not np.isfinite(samples).all():
                raise FloatingPointError("the decoder made samples that are not numbers")
            is_last = end <= output.shape[1]
            rendered.append(
                ChunkOutput(samples, None if is_last else row or self.pool.spill(place))
            )
        return rendered


class _Streams:
    """Only the decoder takes `dtype`. A flow in half precision would cost 15 dB."""

    def __init__(self, network: Vits, device: torch.device, dtype: torch.dtype) -> None:
        self._flow = _placed(network.flow, device, torch.float32)
        self._decoder = _placed(network.decoder, device, dtype)
        self._dtype = dtype

    def __call__(self, frames: Tensor, speaker: Tensor, carry: Carry) -> Tensor:
        latents = self._flow(frames, speaker, carry).to(self._dtype)
        samples: Tensor = self._decoder(latents, speaker, carry)
        return samples.float()


def _idle(place: int) -> tuple[int, ...]:
    """An empty stream, which touches only the row of its place."""
    return 0, 0, 0, place, place


def _render(
    streams: _Streams, layout: StateLayout, rows: Tensor, frames: Tensor, items: Tensor
) -> Tensor:
    speaker, start, total, source, target = items.unbind(1)
    tails = rows.index_select(0, source)
    carry = MaskedTails(layout, tails, start, total, frames.shape[1])
    samples = streams(frames, speaker, carry)
    rows.index_copy_(0, target, tails)
    return samples.flatten(1)


def _placed(module: Module, device: torch.device, dtype: torch.dtype) -> Module:
    # The activations have their channels last, and weights that did not would be reordered by
    # every convolution.
    placed: Module = deepcopy(module).to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return placed
