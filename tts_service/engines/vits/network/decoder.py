"""The decoder, a HiFi-GAN generator: from latent frames to samples."""

import math
from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from tts_service.engines.common.nn.carry import Carry, centre, delay
from tts_service.engines.common.nn.layers import Conv, Kernel, SpeakerBias, Upsample, frozen

LEAK = 0.1
OUTPUT_LEAK = 0.01


class Residual(nn.Module):
    """Adds to its input what one convolution, or two in a row, make of it."""

    def __init__(self, first: Kernel, second: Kernel | None = None) -> None:
        super().__init__()
        self.first = Conv(first, nn.LeakyReLU(LEAK) if second else None)
        self.second = Conv(second) if second else None
        self.reach = self.first.reach + (self.second.reach if self.second else 0)

    def forward(self, x: Tensor, carry: Carry) -> Tensor:
        window = carry.window(x, self.first.reach)
        change: Tensor = self.first(leaky_relu(window, LEAK))
        x = centre(window, self.first.reach)
        if self.second is not None:
            change = self.second(carry.window(change, self.second.reach))
            x = delay(x, self.second.reach, carry)
        return x + change


class ResidualBlock(nn.Module):
    def __init__(self, residuals: Sequence[Residual]) -> None:
        super().__init__()
        self.residuals = nn.ModuleList(residuals)
        self.reach = sum(residual.reach for residual in residuals)

    def forward(self, x: Tensor, carry: Carry) -> Tensor:
        for residual in self.residuals:
            x = residual(x, carry)
        return x


class Stage(nn.Module):
    """Raises the rate, then averages blocks that each look a different distance around."""

    def __init__(self, upsample: Upsample, blocks: Sequence[ResidualBlock]) -> None:
        super().__init__()
        self.upsample = upsample
        self.blocks = nn.ModuleList(blocks)
        reach = max(block.reach for block in blocks)
        self.delays = [reach - block.reach for block in blocks]

    def forward(self, x: Tensor, carry: Carry) -> Tensor:
        x = self.upsample(x, carry)
        branches = (
            delay(block(x, carry), lag, carry)
            for block, lag in zip(self.blocks, self.delays, strict=True)
        )
        return reduce(torch.add, branches) * (1 / len(self.blocks))


class Output(nn.Module):
    """A convolution to one channel, tap by tap: a blocked kernel would compute sixteen."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self.weight = frozen(kernel.weight.squeeze(0).T)
        self.bias = frozen(kernel.bias)
        self.reach = len(self.weight) // 2

    def forward(self, x: Tensor, carry: Carry) -> Tensor:
        taps = self.weight @ leaky_relu(carry.window(x, self.reach), OUTPUT_LEAK).transpose(1, 2)
        span = 2 * self.reach
        shifted = (taps[:, tap : tap + 1, tap : tap - span or None] for tap in range(span + 1))
        return torch.tanh(reduce(torch.add, shifted) + self.bias).transpose(1, 2)


class Decoder(nn.Module):
    def __init__(
        self, pre: Kernel, speaker_bias: SpeakerBias, stages: Sequence[Stage], post: Kernel
    ) -> None:
        super().__init__()
        self.pre = Conv(pre)
        self.speaker_bias = speaker_bias
        self.stages = nn.ModuleList(stages)
        self.output = Output(post)
        self.hop = math.prod(stage.upsample.interleave.rate for stage in stages)
        """Samples per frame."""

    def forward(self, x: Tensor, speaker: Tensor, carry: Carry) -> Tensor:
        x = self.speaker_bias(self.pre(carry.window(x, self.pre.reach)), speaker)
        for stage in self.stages:
            x = stage(x, carry)
        samples: Tensor = self.output(x, carry)
        return samples
