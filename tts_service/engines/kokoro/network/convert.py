"""Builds the network from the weights in onnx-community's file."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import pad

from tts_service.engines.common.nn.layers import (
    AdaptiveNorm,
    Conv,
    DepthwiseUpsample,
    Kernel,
    Linear,
    ReflectStart,
    Upsample,
)
from tts_service.engines.common.nn.onnx_weights import Weights
from tts_service.engines.kokoro.conditioning import Conditioning
from tts_service.engines.kokoro.network import Network
from tts_service.engines.kokoro.network.decoder import Block, Decoder, Inlet
from tts_service.engines.kokoro.network.generator import (
    LEAK,
    Generator,
    Residual,
    ResidualBlock,
    Stage,
)

DECODER = "decoder.decoder"
GENERATOR = f"{DECODER}.generator"
BLOCKS_PER_STAGE = 3


class _Styling:
    """Gathers one module's norms into one table, which gives their conditions from a style."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._tables: list[Tensor] = []

    def norm(self, layer: str, channels: slice = slice(None), alphas: str = "") -> AdaptiveNorm:
        weight, bias = (self._weights.tensor(f"{layer}.fc.{part}") for part in ("weight", "bias"))
        table = torch.cat([weight, bias[:, None]], dim=1).reshape(2, len(bias) // 2, -1)[
            :, channels
        ]
        table[0, :, -1] += 1  # It is trained as the gain less one.
        first = sum(each.shape[1] for each in self._tables)
        self._tables.append(table)
        snake = self._weights.tensor(alphas).ravel() if alphas else None
        return AdaptiveNorm(first, table.shape[1], snake)

    @property
    def table(self) -> Tensor:
        return torch.cat(self._tables, dim=1)


def read_network(model: Path) -> Network:
    """Raises ValueError if the file lacks a layer."""
    weights = Weights(model)
    decoder_styling, generator_styling = _Styling(weights), _Styling(weights)
    decoder, generator = _decoder(weights, decoder_styling), _generator(weights, generator_styling)
    mix = weights.operand("/decoder/decoder/generator/m_source/l_linear/MatMul").ravel()
    mix = torch.cat([mix, weights.tensor(f"{GENERATOR}.m_source.l_linear.bias")])
    tables = decoder_styling.table.numpy(), generator_styling.table.numpy()
    return Network(decoder, generator, Conditioning(*tables, mix.numpy()))


def _decoder(weights: Weights, styling: _Styling) -> Decoder:
    pitch, energy, text = (
        weights.kernel(f"{DECODER}.{name}") for name in ("F0_conv", "N_conv", "asr_res.0")
    )
    curves = torch.cat([pad(pitch.weight[0], (0, 3)), pad(energy.weight[0], (3, 0))])
    reduced = len(text.bias)
    blocks = [_block(weights, styling, "encode", len(curves))]
    for index in weights.indexes(f"{DECODER}.decode.{{}}.conv1"):
        blocks.append(_block(weights, styling, f"decode.{index}", reduced + len(curves)))
    # The later blocks see the reduced text and the curves side by side.
    return Decoder(
        _linear(curves, torch.cat([pitch.bias, energy.bias])),
        _linear(pad(text.weight, (0, 0, 0, 0, 0, len(curves))), pad(text.bias, (0, len(curves)))),
        _linear(pad(torch.eye(len(curves)), (0, 0, reduced, 0))),
        blocks,
    )


def _block(weights: Weights, styling: _Styling, name: str, side_channels: int) -> Block:
    layer = f"{DECODER}.{name}"
    first, second = weights.kernel(f"{layer}.conv1"), weights.kernel(f"{layer}.conv2")
    shortcut = weights.operand(f"/decoder/decoder/{name}/conv1x1/Conv")
    pool = weights.kernel(f"{layer}.pool") if weights.has(f"{layer}.pool") else None
    main, side = slice(-side_channels), slice(-side_channels, None)
    inlets = [
        Inlet(
            styling.norm(f"{layer}.norm1", own),
            _doubling(pool.outputs(own)) if pool else None,
            Conv(Kernel(first.weight[:, own], first.bias * (own is main))),
        )
        for own in (main, side)
    ]
    shortcuts = [_linear(shortcut[:, own]) for own in (main, side)]
    zeros = torch.zeros(len(shortcut))
    repeat = DepthwiseUpsample(torch.ones(len(zeros), 2, 1), zeros) if pool else None
    return Block(inlets, shortcuts, styling.norm(f"{layer}.norm2"), Conv(second), repeat)


def _doubling(transposed: Kernel) -> DepthwiseUpsample:
    """From a transposed convolution with three taps and a stride of two."""
    before, middle, after = transposed.weight[:, 0].unbind(1)
    none = torch.zeros_like(middle)
    taps = torch.stack([none, middle, none, none, after, before], dim=1)
    return DepthwiseUpsample(taps.reshape(-1, 2, 3), transposed.bias)


def _generator(weights: Weights, styling: _Styling) -> Generator:
    upsamples, stages, lag = [], [], 0
    for index in range(2):
        layer = f"{GENERATOR}.ups.{index}"
        rate = weights.setting(layer, "strides")
        upsamples.append(Upsample(weights.kernel(layer), rate, LEAK))
        lag = (lag + upsamples[-1].reach) * rate + index * ReflectStart.reach
        source = weights.kernel(f"{GENERATOR}.noise_convs.{index}")
        numbers = range(index * BLOCKS_PER_STAGE, (index + 1) * BLOCKS_PER_STAGE)
        names = f"noise_res.{index}", *(f"resblocks.{number}" for number in numbers)
        source_block, *blocks = (_residual_block(weights, styling, name) for name in names)
        stages.append(Stage(lag, _linear(source.weight, source.bias), source_block, blocks))
        lag = stages[-1].lag
    return Generator(upsamples, stages, Conv(weights.kernel(f"{GENERATOR}.conv_post")))


def _residual_block(weights: Weights, styling: _Styling, name: str) -> ResidualBlock:
    layer = f"{GENERATOR}.{name}"
    residuals = []
    for index in weights.indexes(f"{layer}.convs1.{{}}"):
        places = [f"{half}.{index}" for half in (1, 2)]
        norms = [styling.norm(f"{layer}.adain{at}", alphas=f"{layer}.alpha{at}") for at in places]
        convs = [Conv(weights.kernel(f"{layer}.convs{at}")) for at in places]
        residuals.append(Residual(norms, convs))
    return ResidualBlock(residuals)


def _linear(weight: Tensor, bias: Tensor | None = None) -> Linear:
    """A convolution with several taps becomes a layer that takes each window as one step."""
    bias = torch.zeros(len(weight)) if bias is None else bias
    return Linear(Kernel(weight.flatten(1).unsqueeze(2), bias))
