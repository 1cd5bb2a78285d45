"""A medium Piper voice's network and Kokoro's, with random weights or prepared ones.

`narrow` divides every width. At 1 they have the published sizes.
"""

import math
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from tts_service.engines.common.nn.layers import (
    AdaptiveNorm,
    Conv,
    DepthwiseUpsample,
    Kernel,
    Linear,
    Norm,
    ReflectStart,
    SpeakerBias,
    Upsample,
)
from tts_service.engines.kokoro.conditioning import Conditioning
from tts_service.engines.kokoro.network import Network
from tts_service.engines.kokoro.network import decoder as styled
from tts_service.engines.kokoro.network import generator as istft
from tts_service.engines.kokoro.spectra import BINS
from tts_service.engines.vits.network import Vits, decoder, durations, flow, text

STYLE_WIDTH = 128
_BRANCH_GAIN = 0.5
"""Keeps a long chain of residuals from growing beyond what trained ones do."""


def random_vits(narrow: int) -> Vits:
    width = 192 // narrow
    parts = _text_encoder(width), _duration_predictor(width), _flow(width)
    return Vits(*parts, _hifi_gan(width, 256 // narrow), speakers=1)


def random_kokoro(narrow: int) -> Network:
    decoder_norms, generator_norms = _Norms(), _Norms()
    modules = _styled_decoder(512 // narrow, decoder_norms), _istft(512 // narrow, generator_norms)
    source_mix = 0.2 * torch.randn(10).numpy()
    return Network(*modules, Conditioning(decoder_norms.table, generator_norms.table, source_mix))


def save_weights(vits: Vits, kokoro: Network, path: Path) -> None:
    save_file({name: each.contiguous() for name, each in _weights(vits, kokoro).items()}, path)


def load_weights(vits: Vits, kokoro: Network, path: Path) -> None:
    """Replace the random weights. Raises ValueError unless the file has exactly their shapes."""
    own, stored = _weights(vits, kokoro), load_file(path)
    for name in sorted(own.keys() | stored.keys()):
        if name not in own or name not in stored or own[name].shape != stored[name].shape:
            raise ValueError(f"its {name} does not fit the network")
        own[name].copy_(stored[name])


def _weights(vits: Vits, kokoro: Network) -> dict[str, Tensor]:
    return dict([*_tensors_in(vits, "vits"), *_tensors_in(kokoro, "kokoro")])


def _tensors_in(part: Any, name: str) -> Iterator[tuple[str, Tensor]]:
    if isinstance(part, nn.Module):
        yield from part.state_dict(prefix=f"{name}.").items()
    elif isinstance(part, np.ndarray):
        yield name, torch.from_numpy(part)
    elif is_dataclass(part):
        for field in fields(part):
            yield from _tensors_in(getattr(part, field.name), f"{name}.{field.name}")


def _kernel(inputs: int, outputs: int, taps: int = 1, dilation: int = 1, gain: float = 1) -> Kernel:
    weight = torch.randn(outputs, inputs, taps) * gain / math.sqrt(inputs * taps)
    return Kernel(weight, 0.01 * torch.randn(outputs), dilation)


def _upsample(inputs: int, rate: int, slope: float) -> Upsample:
    weight = torch.randn(inputs, inputs // 2, 2 * rate) / math.sqrt(inputs)
    return Upsample(Kernel(weight, torch.zeros(inputs // 2)), rate, slope)


def _norm(width: int) -> Norm:
    return Norm(torch.ones(width), torch.zeros(width))


def _one_speaker(width: int) -> SpeakerBias:
    return SpeakerBias(torch.zeros(1, width))


def _text_encoder(width: int) -> text.TextEncoder:
    def layer() -> text.EncoderLayer:
        query, key, value, output = (_kernel(width, width) for _ in range(4))
        keys, values = 0.1 * torch.randn(2, 9, width // 2)
        attention = text.RelativeAttention(query, key, value, output, keys, values)
        widen, narrow = _kernel(width, 4 * width, 3), _kernel(4 * width, width, 3)
        return text.EncoderLayer(attention, _norm(width), widen, narrow, _norm(width))

    embedding, prior = torch.randn(256, width) / width**0.5, _kernel(width, 2 * width, gain=0.5)
    return text.TextEncoder(embedding, [layer() for _ in range(6)], prior)


def _duration_predictor(width: int) -> durations.DurationPredictor:
    def layer(dilation: int) -> durations.SeparableLayer:
        over_time = Kernel(torch.randn(width, 1, 3), torch.zeros(width), dilation, groups=width)
        mix = _kernel(width, width)
        return durations.SeparableLayer(over_time, _norm(width), mix, _norm(width))

    def stack() -> list[durations.SeparableLayer]:
        return [layer(dilation) for dilation in (1, 3, 9)]

    couplings = [
        durations.SplineCoupling(_kernel(1, width), stack(), _kernel(width, 29, gain=0.1))
        for _ in range(3)
    ]
    pre, post = _kernel(width, width), _kernel(width, width)
    two_frames_a_token = torch.tensor(-2.0), torch.tensor(0.3)
    return durations.DurationPredictor(
        pre, _one_speaker(width), stack(), post, couplings, *two_frames_a_token
    )


def _flow(width: int) -> flow.Flow:
    def gate(outputs: int) -> flow.GateWeights:
        conv = _kernel(width, 2 * width, 5)
        return flow.GateWeights(conv, _one_speaker(2 * width), _kernel(width, outputs))

    def coupling() -> flow.CouplingWeights:
        gates = [gate(outputs) for outputs in (2 * width, 2 * width, 2 * width, width)]
        return flow.CouplingWeights(_kernel(width // 2, width), gates, _kernel(width, width // 2))

    return flow.Flow([coupling() for _ in range(4)])


def _hifi_gan(latents: int, width: int) -> decoder.Decoder:
    def block(channels: int, taps: int, *dilations: int) -> decoder.ResidualBlock:
        kernels = (_kernel(channels, channels, taps, each, _BRANCH_GAIN) for each in dilations)
        return decoder.ResidualBlock([decoder.Residual(kernel) for kernel in kernels])

    def stage(inputs: int, rate: int) -> decoder.Stage:
        blocks = [block(inputs // 2, *each) for each in ((3, 1, 2), (5, 2, 6), (7, 3, 12))]
        return decoder.Stage(_upsample(inputs, rate, decoder.LEAK), blocks)

    stages = [stage(width, 8), stage(width // 2, 8), stage(width // 4, 4)]
    pre, post = _kernel(latents, width, 7), _kernel(width // 8, 1, 7, gain=0.1)
    return decoder.Decoder(pre, _one_speaker(width), stages, post)


class _Norms:
    """Hands out one module's norms, in the order of the columns of its styling table."""

    def __init__(self) -> None:
        self._columns = 0

    def __call__(self, channels: int, *, has_snake: bool = False) -> AdaptiveNorm:
        first, self._columns = self._columns, self._columns + channels
        return AdaptiveNorm(first, channels, 0.5 + torch.rand(channels) if has_snake else None)

    @property
    def table(self) -> Any:
        table = 0.05 * torch.randn(2, self._columns, STYLE_WIDTH + 1)
        table[0, :, -1] += 1
        return table.numpy()


def _styled_decoder(width: int, norm: _Norms) -> styled.Decoder:
    def doubling(channels: int, taps: int) -> DepthwiseUpsample:
        return DepthwiseUpsample(torch.rand(channels, 2, taps), torch.zeros(channels))

    def block(inputs: tuple[int, int], outputs: int, *, doubles: bool = False) -> styled.Block:
        inlets = [
            styled.Inlet(norm(n), doubling(n, 3) if doubles else None, Conv(_kernel(n, outputs, 3)))
            for n in inputs
        ]
        shortcuts = [Linear(_kernel(n, outputs)) for n in inputs]
        conv, repeat = Conv(_kernel(outputs, outputs, 3)), doubling(outputs, 1) if doubles else None
        return styled.Block(inlets, shortcuts, norm(outputs), conv, repeat)

    wide, side = 2 * width, width // 8 + 2
    blocks = [block((width, 2), wide), *(block((wide, side), wide) for _ in range(3))]
    blocks.append(block((wide, side), width, doubles=True))
    curves = Linear(_kernel(6, 2, gain=0.01))  # The pitch is in Hz.
    return styled.Decoder(curves, Linear(_kernel(width, side)), Linear(_kernel(2, side)), blocks)


def _istft(width: int, norm: _Norms) -> istft.Generator:
    def residual(channels: int, taps: int, dilation: int) -> istft.Residual:
        convs = [Conv(_kernel(channels, channels, taps, n, _BRANCH_GAIN)) for n in (dilation, 1)]
        return istft.Residual([norm(channels, has_snake=True) for _ in convs], convs)

    def stage(lag: int, source: int, channels: int, source_taps: int) -> istft.Stage:
        source_block, *blocks = (
            istft.ResidualBlock([residual(channels, taps, dilation) for dilation in (1, 3, 5)])
            for taps in (source_taps, 3, 7, 11)
        )
        return istft.Stage(lag, Linear(_kernel(source, channels)), source_block, blocks)

    to_coarse, to_fine = _upsample(width, 10, istft.LEAK), _upsample(width // 2, 6, istft.LEAK)
    coarse = stage(to_coarse.reach * 10, 12 * 2 * BINS, width // 2, source_taps=7)
    lag = (coarse.lag + to_fine.reach) * 6 + ReflectStart.reach
    fine = stage(lag, 2 * BINS, width // 4, source_taps=11)
    post = Conv(_kernel(width // 4, 2 * BINS, 7, gain=0.5))
    return istft.Generator([to_coarse, to_fine], [coarse, fine], post)
