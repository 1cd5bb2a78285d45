"""Convolutions and the small layers around them, built from trained weights."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from tts_service.engines.common.nn.carry import Carry, centre

NORM_EPSILON = 1e-5


@dataclass(frozen=True, slots=True)
class Kernel:
    """A trained convolution. The weight is [outputs, inputs per group, taps]."""

    weight: Tensor
    bias: Tensor
    dilation: int = 1
    groups: int = 1

    def outputs(self, chosen: slice) -> "Kernel":
        return Kernel(self.weight[chosen], self.bias[chosen], self.dilation)

    def project(self, rows: Tensor) -> Tensor:
        """What a convolution with one tap makes of each row."""
        return rows @ self.weight.squeeze(2).T + self.bias


def frozen(values: Tensor) -> nn.Parameter:
    return nn.Parameter(values.contiguous().clone(), requires_grad=False)


def masked(x: Tensor, absent: Tensor | None) -> Tensor:
    """Zero the steps that only fill out a batch, so that a convolution takes them for padding."""
    return x if absent is None else x.masked_fill(absent, 0)


class Linear(nn.Module):
    """A convolution with one tap."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self.weight = frozen(kernel.weight.squeeze(2).T)
        self.bias = frozen(kernel.bias)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


class Conv(nn.Module):
    """A convolution over time. Unless `padded`, its output is shorter by `reach` at each end."""

    def __init__(
        self, kernel: Kernel, activation: nn.Module | None = None, *, padded: bool = False
    ) -> None:
        super().__init__()
        self.activation = activation or nn.Identity()
        self.weight = frozen(kernel.weight.unsqueeze(2))
        self.bias = frozen(kernel.bias)
        self.channels = len(kernel.bias)
        self.dilation = kernel.dilation
        self.groups = kernel.groups
        self.reach = (kernel.weight.shape[2] - 1) * kernel.dilation // 2
        self.padding = self.reach if padded else 0

    def forward(self, x: Tensor) -> Tensor:
        # As an image one pixel high: only 2-D convolutions get ONNX Runtime's blocked kernels,
        # and it folds these two permutations into the copies to and from their layout.
        image = functional.conv2d(
            x.unsqueeze(1).permute(0, 3, 1, 2),
            self.weight,
            self.bias,
            padding=(0, self.padding),
            dilation=(1, self.dilation),
            groups=self.groups,
        )
        steps: Tensor = self.activation(image).permute(0, 2, 3, 1)
        # With a squeeze here, its optimizer would move the permutation away and leave it unfolded.
        return steps.reshape(int(x.shape[0]), -1, self.channels)


class Interleave(nn.Module):
    """Reads each step's channels as `rate` steps in a row, and drops `overhang` at each end."""

    def __init__(self, channels: int, rate: int, overhang: int) -> None:
        super().__init__()
        self.channels, self.rate, self.overhang = channels, rate, overhang

    def forward(self, x: Tensor) -> Tensor:
        return centre(x.reshape(int(x.shape[0]), -1, self.channels), self.overhang)


class Upsample(nn.Module):
    """A leaky ReLU, then a transposed convolution.

    That is computed as a plain one, whose output channels are `rate` steps in a row.
    """

    def __init__(self, transposed: Kernel, rate: int, slope: float) -> None:
        super().__init__()
        inputs, channels, span = transposed.weight.shape
        taps = span // rate
        if span % rate or (span - rate) % 2:
            raise ValueError(f"it upsamples by {rate} with a kernel of {span}")
        phases = transposed.weight.reshape(inputs, channels, taps, rate).permute(3, 1, 0, 2)
        weight = phases.flip(3).reshape(rate * channels, inputs, taps)
        self.conv = Conv(Kernel(weight, transposed.bias.repeat(rate)))
        self.reach = taps // 2
        self.slope = slope
        self.interleave = Interleave(channels, rate, overhang=0 if taps % 2 else rate // 2)

    def forward(self, x: Tensor, carry: Carry) -> Tensor:
        window = functional.leaky_relu(carry.window(x, self.reach), self.slope)
        steps: Tensor = self.interleave(self.conv(window))
        return steps


class DepthwiseUpsample(nn.Module):
    """Makes several steps of each, every channel alone. Its input is a window, as a `Conv`'s is."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        """`weight` is [channels, rate, taps]: each step of a row has taps of its own."""
        super().__init__()
        self.phases = nn.ModuleList(
            Conv(Kernel(taps, bias, groups=len(bias))) for taps in torch.split(weight, 1, dim=1)
        )
        self.weight, self.bias = frozen(weight), frozen(bias)
        self.reach = weight.shape[2] // 2

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([phase(x) for phase in self.phases], dim=2).flatten(1, 2)


class ReflectStart(nn.Module):
    """Puts a copy of the second step first, which makes a whole sequence one step longer.

    Chunks keep their length. They move as far, but begin with a zero and lose their last step.
    """

    reach = 1

    def forward(self, x: Tensor, carry: Carry, *, is_whole: bool) -> Tensor:
        if is_whole:
            return torch.cat([x[:, 1:2], x], dim=1)
        return carry.window(x, self.reach)[:, :-2]


class GatedTanh(nn.Module):
    """The tanh of the first `channels`, times the sigmoid of the rest."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels

    def forward(self, x: Tensor) -> Tensor:
        signal, gate = torch.split(x, self.channels, dim=2)
        return signal.tanh() * gate.sigmoid()


class Norm(nn.Module):
    def __init__(self, scale: Tensor, shift: Tensor) -> None:
        super().__init__()
        self.channels = len(scale)
        self.scale = frozen(scale)
        self.shift = frozen(shift)

    def forward(self, x: Tensor) -> Tensor:
        return torch.layer_norm(x, [self.channels], self.scale, self.shift)


class AdaptiveNorm(nn.Module):
    """Instance norm with each stream's own gain and shift (AdaIN), then Snake if it has alphas.

    `conditions` is [batch, rows, columns], and this layer's columns start at `first`. The rows are
    gains, shifts, means and deviations. Without the last two, it measures them over all of `x`.
    """

    def __init__(self, first: int, channels: int, alphas: Tensor | None = None) -> None:
        super().__init__()
        self.first, self.channels = first, channels
        self.alphas = None if alphas is None else frozen(alphas)

    def forward(self, x: Tensor, conditions: Tensor) -> Tensor:
        own = conditions[:, :, self.first : self.first + self.channels]
        gain, shift, *moments = own.unsqueeze(2).unbind(1)
        mean, deviation = moments or moments_of(x)
        x = torch.addcmul(shift, x - mean, gain / deviation)
        return x if self.alphas is None else x.addcdiv((x * self.alphas).sin() ** 2, self.alphas)


def moments_of(x: Tensor) -> tuple[Tensor, Tensor]:
    mean = x.mean(1, keepdim=True)
    return mean, ((x - mean).square().mean(1, keepdim=True) + NORM_EPSILON).sqrt()


class SpeakerBias(nn.Module):
    """Adds a speaker's row of a table: their embedding, projected ahead of time."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = frozen(table.unsqueeze(1))

    def forward(self, x: Tensor, speaker: Tensor) -> Tensor:
        return x + self.table[speaker]
