"""A tiled convolution computes what the plain one does."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from tts_service.engines.common.nn.layers import Conv, Kernel
from tts_service.engines.vits.runtimes.onnx.winograd import (
    MOST_POINTS,
    TiledConv,
    tile_convolutions,
)


def conv_of(inputs, outputs, taps, dilation=1, groups=1, **options):
    random = torch.Generator().manual_seed(0)
    weight = torch.randn(outputs, inputs // groups, taps, generator=random)
    bias = torch.randn(outputs, generator=random)
    return Conv(Kernel(weight, bias, dilation, groups), **options)


@settings(max_examples=60)
@given(
    channels=st.sampled_from([(5, 3), (64, 64), (192, 384)]),
    taps=st.sampled_from([2, 3, 5, 7, 11]),
    dilation=st.integers(1, 12),
    tile=st.integers(2, 6),
    steps=st.integers(1, 90),
    padded=st.booleans(),
)
def test_tiles_of_any_shape_agree_to_100_db(channels, taps, dilation, tile, steps, padded):
    conv = conv_of(*channels, taps, dilation, activation=nn.LeakyReLU(0.5), padded=padded)
    random = torch.Generator().manual_seed(steps)
    x = torch.randn(1, steps + (taps - 1) * dilation, channels[0], generator=random)

    plain, tiled = conv(x), TiledConv(conv, min(taps + tile - 1, MOST_POINTS))(x)

    assert tiled.shape == plain.shape
    typical = (taps * channels[0]) ** 0.5
    assert (tiled - plain).square().mean().sqrt() < 1e-5 * typical


@pytest.mark.parametrize(
    ("conv", "is_tiled"),
    [
        (conv_of(192, 384, 5), True),
        (conv_of(64, 64, 3), True),
        (conv_of(32, 32, 3), False),
        (conv_of(192, 192, 1), False),
        (conv_of(192, 192, 13), False),
        (conv_of(192, 192, 3, groups=192), False),
    ],
)
def test_only_layers_that_gain_are_tiled(conv, is_tiled):
    network = nn.Sequential(nn.Sequential(conv))
    tile_convolutions(network)
    assert isinstance(network[0][0], TiledConv) == is_tiled
