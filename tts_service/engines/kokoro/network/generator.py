"""The generator, an iSTFTNet: from latents and a harmonic source to the spectrum of the speech.

Only its norms need all of time. Given their moments, it streams like any convolution.
"""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from tts_service.engines.common.nn.carry import Carry, delay
from tts_service.engines.common.nn.layers import AdaptiveNorm, Conv, Linear, ReflectStart, Upsample

LEAK = 0.1
OUTPUT_LEAK = 0.01


class Residual(nn.Module):
    """Adds to its input what two rounds of norm, Snake and convolution make of it."""

    def __init__(self, norms: Sequence[AdaptiveNorm], convs: Sequence[Conv]) -> None:
        super().__init__()
        self.norms, self.convs = nn.ModuleList(norms), nn.ModuleList(convs)
        self.reaches = [conv.reach for conv in convs]
        self.reach = sum(self.reaches)

    def forward(self, x: Tensor, conditions: Tensor, carry: Carry) -> Tensor:
        change = x
        for norm, conv, reach in zip(self.norms, self.convs, self.reaches, strict=True):
            change = conv(carry.window(norm(change, conditions), reach))
        return delay(x, self.reach, carry) + change


class ResidualBlock(nn.Module):
    def __init__(self, residuals: Sequence[Residual]) -> None:
        super().__init__()
        self.residuals = nn.ModuleList(residuals)
        self.reach = sum(residual.reach for residual in residuals)

    def forward(self, x: Tensor, conditions: Tensor, carry: Carry) -> Tensor:
        for residual in self.residuals:
            x = residual(x, conditions, carry)
        return x


class Stage(nn.Module):
    """Adds the source to its input, then averages blocks that each look another distance around."""

    def __init__(
        self,
        lag: int,
        source_in: Linear,
        source_block: ResidualBlock,
        blocks: Sequence[ResidualBlock],
    ) -> None:
        """In a stream, its input comes `lag` steps behind the source."""
        super().__init__()
        self.source_in, self.source_block = source_in, source_block
        self.blocks = nn.ModuleList(blocks)
        joined, reach = max(lag, source_block.reach), max(block.reach for block in blocks)
        self.input_delay, self.source_delay = joined - lag, joined - source_block.reach
        self.delays = [reach - block.reach for block in blocks]
        self.lag = joined + reach

    def forward(self, x: Tensor, source: Tensor, conditions: Tensor, carry: Carry) -> Tensor:
        source = self.source_in(delay(source, self.source_delay, carry))
        x = delay(x, self.input_delay, carry) + self.source_block(source, conditions, carry)
        branches = (
            delay(block(x, conditions, carry), lag, carry)
            for block, lag in zip(self.blocks, self.delays, strict=True)
        )
        return reduce(torch.add, branches) * (1 / len(self.blocks))


class Generator(nn.Module):
    def __init__(self, upsamples: Sequence[Upsample], stages: Sequence[Stage], post: Conv) -> None:
        super().__init__()
        self.to_coarse, self.to_fine = upsamples
        self.coarse, self.fine = stages
        self.reflect = ReflectStart()
        self.post = post

    def forward(
        self,
        latents: Tensor,
        windows: Tensor,
        source: Tensor,
        conditions: Tensor,
        carry: Carry,
        *,
        is_whole: bool,
    ) -> Tensor:
        """`source` is a spectrum, and `windows` has its steps around each of the coarse stage's."""
        x = self.coarse(self.to_coarse(latents, carry), windows, conditions, carry)
        x = self.reflect(self.to_fine(x, carry), carry, is_whole=is_whole)
        x = leaky_relu(self.fine(x, source, conditions, carry), OUTPUT_LEAK)
        spectrum: Tensor = self.post(carry.window(x, self.post.reach))
        return spectrum
