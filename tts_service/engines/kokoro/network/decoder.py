"""The decoder: from the aligned text, the pitch and the energy to the generator's latents.

It always runs on a whole segment. Predicting its norms' moments makes words unintelligible.
"""

import math
from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from tts_service.engines.common.nn.carry import Carry
from tts_service.engines.common.nn.layers import AdaptiveNorm, Conv, DepthwiseUpsample, Linear

LEAK = 0.2


class Inlet(nn.Module):
    """One of a block's inputs. A convolution of them side by side is a sum of one for each."""

    def __init__(self, norm: AdaptiveNorm, upsample: DepthwiseUpsample | None, conv: Conv) -> None:
        super().__init__()
        self.norm, self.upsample, self.conv = norm, upsample, conv

    def forward(self, x: Tensor, conditions: Tensor, carry: Carry) -> Tensor:
        x = leaky_relu(self.norm(x, conditions), LEAK)
        if self.upsample is not None:
            x = self.upsample(carry.window(x, self.upsample.reach))
        change: Tensor = self.conv(carry.window(x, self.conv.reach))
        return change


class Block(nn.Module):
    """A residual block of two convolutions. If it upsamples, its shortcut `repeat`s each step."""

    def __init__(
        self,
        inlets: Sequence[Inlet],
        shortcuts: Sequence[Linear],
        norm: AdaptiveNorm,
        conv: Conv,
        repeat: DepthwiseUpsample | None,
    ) -> None:
        super().__init__()
        self.inlets, self.shortcuts = nn.ModuleList(inlets), nn.ModuleList(shortcuts)
        self.norm, self.conv = norm, conv
        self.repeat = repeat or nn.Identity()

    def forward(self, inputs: Sequence[Tensor], conditions: Tensor, carry: Carry) -> Tensor:
        shortcuts = (layer(x) for layer, x in zip(self.shortcuts, inputs, strict=True))
        shortcut = self.repeat(reduce(torch.add, shortcuts))
        changes = (
            inlet(x, conditions, carry) for inlet, x in zip(self.inlets, inputs, strict=True)
        )
        change = reduce(torch.add, changes)
        change = leaky_relu(self.norm(change, conditions), LEAK)
        total: Tensor = shortcut + self.conv(carry.window(change, self.conv.reach))
        return total * math.sqrt(0.5)


class Decoder(nn.Module):
    def __init__(
        self, curves: Linear, side_text: Linear, side_curves: Linear, blocks: Sequence[Block]
    ) -> None:
        super().__init__()
        self.curves, self.side_text, self.side_curves = curves, side_text, side_curves
        self.blocks = nn.ModuleList(blocks)

    def forward(self, text: Tensor, windows: Tensor, conditions: Tensor, carry: Carry) -> Tensor:
        """`windows` has the steps of the pitch and the energy around each step of `text`."""
        curves = self.curves(windows)
        side = self.side_text(text) + self.side_curves(curves)
        first, *others = self.blocks
        x: Tensor = first([text, curves], conditions, carry)
        for block in others:
            x = block([x, side], conditions, carry)
        return x
