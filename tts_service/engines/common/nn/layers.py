"""Convolutions and the small layers around them, built from trained weights."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from tts_service.engines.common.nn.carry import centre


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


class SpeakerBias(nn.Module):
    """Adds a speaker's row of a table: their embedding, projected ahead of time."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = frozen(table.unsqueeze(1))

    def forward(self, x: Tensor, speaker: Tensor) -> Tensor:
        return x + self.table[speaker]
