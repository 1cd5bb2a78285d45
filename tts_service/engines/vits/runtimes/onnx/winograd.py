"""Convolutions with fewer multiplications, for the CPU: Lavin and Gray (2016), arXiv:1509.09308.

A convolution multiplies two polynomials, which can be done by evaluating both at a few points,
multiplying there, and interpolating. A tile of `points` steps then gives `points - taps + 1`
outputs for `points` products over the channels, where each output alone would take `taps`.
The result is the same but for rounding.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from tts_service.engines.common.nn.layers import Conv, frozen

MOST_POINTS = 12
"""Each further point adds 4 dB of rounding, which at this many is still 100 dB down."""
HEAVY_WEIGHTS = 192 * 192
"""A layer with so many for each tap runs at the frame rate, where fetching them is the cost."""
OUTPUTS_PER_TILE, OUTPUTS_PER_HEAVY_TILE = 6, 4
COPYING_COST = 32
"""In multiplications: about what it takes to move one value into a tile, or out of one."""


def tile_convolutions(network: nn.Module) -> None:
    """Replace, in place, each convolution that is faster in tiles."""
    for parent in list(network.modules()):
        for name, layer in list(parent.named_children()):
            if isinstance(layer, Conv) and (points := _best_points(layer)):
                parent.add_module(name, TiledConv(layer, points))


class TiledConv(nn.Module):
    """What `conv` computes, for a batch of one."""

    def __init__(self, conv: Conv, points: int) -> None:
        super().__init__()
        self.channels, self.inputs, _, taps = conv.weight.shape
        self.points, self.tile = points, points - taps + 1
        self.dilation, self.padding = conv.dilation, conv.padding
        self.reach, self.span = conv.reach, (taps - 1) * conv.dilation
        self.activation, self.bias = conv.activation, conv.bias
        self.spread = frozen(_powers(points, points).inverse().T.float())
        self.collect = frozen(_powers(points, self.tile).T.float())
        weight = torch.einsum("pt,oit->pio", _powers(points, taps), conv.weight[:, :, 0].double())
        # ONNX Runtime packs a matrix once, but a stack of them at every pass. Keeping them apart
        # costs a copy of the steps, which only a heavy layer repays.
        parts = weight.unbind() if _is_heavy(conv) else [weight]
        self.weights = nn.ParameterList(frozen(part.float()) for part in parts)

    def forward(self, x: Tensor) -> Tensor:
        x = x.reshape(-1, self.inputs)
        if self.padding:
            x = functional.pad(x, (0, 0, self.padding, self.padding))
        length = x.shape[0] - self.span
        tiles = x.index_select(0, self._rows(length)).reshape(self.points, -1)
        products = self._multiply((self.spread @ tiles).reshape(self.points, -1, self.inputs))
        bias = self.bias.repeat(products.shape[1])
        tiles = torch.addmm(bias, self.collect, products.reshape(self.points, -1))
        steps = tiles.reshape(self.tile, -1, self.dilation * self.channels).transpose(0, 1)
        result: Tensor = self.activation(steps.reshape(1, -1, self.channels)[:, :length])
        return result

    def _rows(self, length: int) -> Tensor:
        """The steps of every tile, point by point. A dilation interleaves that many tiles."""
        starts = torch.arange(0, length, self.tile * self.dilation)
        firsts = (starts[:, None] + torch.arange(self.dilation)).flatten()
        rows = firsts + torch.arange(self.points)[:, None] * self.dilation
        # The last tiles overhang. What they read there reaches only outputs that are dropped.
        return rows.flatten().clamp(max=length + self.span - 1)

    def _multiply(self, at_points: Tensor) -> Tensor:
        if len(self.weights) == 1:
            return torch.matmul(at_points, self.weights[0])
        each = torch.split(at_points, [1] * self.points)
        return torch.cat([x @ weight for x, weight in zip(each, self.weights, strict=True)])


def _best_points(conv: Conv) -> int | None:
    """None if the copying would cost more than the multiplications that it saves."""
    outputs, inputs, _, taps = conv.weight.shape
    tile = OUTPUTS_PER_HEAVY_TILE if _is_heavy(conv) else OUTPUTS_PER_TILE
    points = min(taps + tile - 1, MOST_POINTS)
    if conv.groups > 1 or points <= taps:
        return None
    tiled = points * (inputs * outputs + COPYING_COST * (inputs + outputs))
    direct = (points - taps + 1) * taps * inputs * outputs
    return points if tiled < direct else None


def _is_heavy(conv: Conv) -> bool:
    return conv.weight[:, :, 0, 0].numel() >= HEAVY_WEIGHTS


def _powers(points: int, terms: int) -> Tensor:
    """The matrix that evaluates a polynomial of so many terms at each point.

    The points are evenly spaced directions (cos, sin), which keeps the rounding small.
    """
    angles = torch.arange(points, dtype=torch.float64)[:, None] * math.pi / points
    degrees = torch.arange(terms)
    return angles.sin() ** degrees * angles.cos() ** (terms - 1 - degrees)
