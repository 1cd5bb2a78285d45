"""Mimi's decoder, from latents to samples, for several streams of any lengths at once.

Activations are [time, channels], one for each stream. Each convolution carries its tail, as in the
other engines, but is causal: nothing is held back.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any

import torch
from torch import Tensor

from tts_service.engines.placement import Placement
from tts_service.engines.pocket.transformer import KVCache, Transformer
from tts_service.engines.pocket.upstream import (
    SEANetResnetBlock,
    StreamingConv1d,
    StreamingConvTranspose1d,
)


@dataclass(frozen=True, slots=True, eq=False)
class DecoderState:
    cache: KVCache
    tails: Sequence[Tensor] = ()
    """One for each convolution, in order. None before the first frame."""


@dataclass(frozen=True, slots=True)
class _Carry:
    """One stream's tails over one pass."""

    before: Sequence[Tensor]
    after: list[Tensor] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Conv:
    """A causal convolution, as one matrix product for each tap."""

    taps: Tensor
    """[taps, inputs, outputs], the oldest step's first."""
    bias: Tensor
    channels: int
    """Of the output. If there are more `outputs`, they are several steps in a row."""
    follows_elu: bool
    dilation: int = 1
    pads_with_first: bool = False

    @property
    def reach(self) -> int:
        return (len(self.taps) - 1) * self.dilation

    def __call__(self, streams: Sequence[Tensor], carries: Sequence[_Carry]) -> list[Tensor]:
        reach, own = self.reach, zip(streams, carries, strict=True)
        window = torch.cat([*chain(*((self._tail(x, carry), x) for x, carry in own))])
        edges = [*accumulate((reach + len(x) for x in streams), initial=0)]
        for carry, end in zip(carries, edges[1:], strict=True):
            carry.after.append(window[end - reach : end].clone())
        if self.follows_elu:
            _elu_in_place(window)
        # The few rows that straddle two streams are computed too, and left behind.
        rows = len(window) - reach
        y = torch.addmm(self.bias, window[:rows], self.taps[0])
        for tap in range(1, len(self.taps)):
            y.addmm_(window.narrow(0, tap * self.dilation, rows), self.taps[tap])
        starts = zip(edges, streams, strict=False)
        return [y[start : start + len(x)].view(-1, self.channels) for start, x in starts]

    def _tail(self, x: Tensor, carry: _Carry) -> Tensor:
        if carry.before:
            return carry.before[len(carry.after)]
        return (x[0] if self.pads_with_first else torch.zeros_like(x[0])).expand(self.reach, -1)


@dataclass(frozen=True, slots=True)
class _Residual:
    convs: Sequence[_Conv]

    def __call__(self, streams: Sequence[Tensor], carries: Sequence[_Carry]) -> list[Tensor]:
        branches = streams
        for conv in self.convs:
            branches = conv(branches, carries)
        return list(map(Tensor.add_, branches, streams))


class Decoder:
    def __init__(self, mimi: Any, frames_per_pass: int, placement: Placement) -> None:
        """`mimi` is the makers' `MimiModel`."""
        self._upsample = _upsampler(mimi)
        projected = mimi.decoder_transformer
        self._project_in = projected.input_proj or torch.nn.Identity()
        self._transformer = Transformer(projected.transformer, placement)
        (self._project_out,) = projected.output_projs
        layers = [layer for layer in mimi.decoder.model if not isinstance(layer, torch.nn.ELU)]
        self._layers = [_layer(layer, follows_elu=bool(at)) for at, layer in enumerate(layers)]
        steps_per_frame = len(self._upsample.bias) // self._upsample.channels
        self._positions = 2 * projected.transformer.context + frames_per_pass * steps_per_frame

    @property
    def state_bytes(self) -> int:
        """While a cache moves, there are two."""
        nested = (each.convs if isinstance(each, _Residual) else [each] for each in self._layers)
        convs = [self._upsample, *chain(*nested)]
        tails = sum(conv.reach * conv.taps.shape[1] * conv.taps.itemsize for conv in convs)
        return 2 * (self._transformer.cache_bytes(self._positions) + tails)

    def new_state(self) -> DecoderState:
        return DecoderState(self._transformer.new_cache(self._positions))

    def __call__(
        self, latents: Sequence[Tensor], states: Sequence[DecoderState], threads: int = 1
    ) -> tuple[list[Tensor], list[DecoderState]]:
        """Each stream's samples and next state, for its [frames, channels] of latents."""
        carries = [_Carry(state.tails) for state in states]
        streams: Sequence[Tensor] = self._upsample(latents, carries)
        counts, caches = [len(x) for x in streams], [state.cache for state in states]
        x, caches = self._transformer(
            self._project_in(torch.cat([*streams])), counts, caches, threads
        )
        streams = self._project_out(x).split(counts)
        for layer in self._layers:
            streams = layer(streams, carries)
        after = [DecoderState(c, carry.after) for c, carry in zip(caches, carries, strict=True)]
        return [x[:, 0] for x in streams], after


def _elu_in_place(x: Tensor) -> None:
    """By `exp2`, which takes a CPU half the time of torch's `elu`."""
    x.clamp_(min=x.clamp(max=0).mul_(1 / math.log(2)).exp2_().sub_(1))


def _upsampler(mimi: Any) -> _Conv:
    """The projection of a latent and its upsampling are linear, so their impulse response is one
    transposed convolution."""
    projection = mimi.quantizer.output_proj.weight
    weight, stride = projection.transpose(0, 1), 1
    if hasattr(mimi, "upsample"):
        upsample = mimi.upsample.convtr.convtr
        weight, (stride,) = upsample(weight), upsample.stride
    return _transposed(weight, weight.new_zeros(weight.shape[1]), stride, follows_elu=False)


def _layer(source: Any, *, follows_elu: bool) -> _Conv | _Residual:
    if isinstance(source, SEANetResnetBlock):
        convs = (each for each in source.block if isinstance(each, StreamingConv1d))
        return _Residual([_plain(each, follows_elu=True) for each in convs])
    if isinstance(source, StreamingConvTranspose1d):
        conv = source.convtr
        return _transposed(conv.weight, conv.bias, conv.stride[0], follows_elu=follows_elu)
    return _plain(source, follows_elu=follows_elu)


def _plain(source: Any, *, follows_elu: bool) -> _Conv:
    conv, replicates = source.conv, source.pad_mode == "replicate"
    taps = conv.weight.permute(2, 1, 0).contiguous()
    return _Conv(taps, conv.bias, conv.out_channels, follows_elu, conv.dilation[0], replicates)


def _transposed(weight: Tensor, bias: Tensor, stride: int, *, follows_elu: bool) -> _Conv:
    """As a plain convolution, whose outputs are `stride` steps in a row."""
    inputs, channels, _ = weight.shape
    taps = weight.reshape(inputs, channels, -1, stride).permute(2, 0, 3, 1).flip(0).flatten(2)
    return _Conv(taps.contiguous(), bias.repeat(stride), channels, follows_elu)
