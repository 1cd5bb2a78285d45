"""The stochastic duration predictor: a small flow from noise to each token's length."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tts_service.engines.common.nn.layers import (
    Conv,
    Kernel,
    Linear,
    Norm,
    SpeakerBias,
    frozen,
    masked,
)

SPLINE_BOUND = 5.0
"""Outside of plus and minus this, a spline is the identity."""
MIN_BIN_SHARE = 1e-3
MIN_SLOPE = 1e-3


class SeparableLayer(nn.Module):
    def __init__(self, over_time: Kernel, norm: Norm, mix: Kernel, mix_norm: Norm) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            Conv(over_time, padded=True), norm, nn.GELU(), Linear(mix), mix_norm, nn.GELU()
        )

    def forward(self, x: Tensor, absent: Tensor | None) -> Tensor:
        change: Tensor = self.branch(masked(x, absent))
        return x + change


class SeparableStack(nn.ModuleList):
    def forward(self, x: Tensor, absent: Tensor | None) -> Tensor:
        for layer in self:
            x = layer(x, absent)
        return x


class SplineCoupling(nn.Module):
    """Bends one channel by a spline that the other channel and the text choose."""

    def __init__(self, pre: Kernel, layers: Sequence[SeparableLayer], knots: Kernel) -> None:
        super().__init__()
        self.pre = Linear(pre)
        self.layers = SeparableStack(layers)
        self.knots = Linear(knots)
        self.spline = InverseSpline(bins=(len(knots.bias) + 1) // 3, scale=len(pre.bias) ** -0.5)

    def forward(self, moved: Tensor, fixed: Tensor, text: Tensor, absent: Tensor | None) -> Tensor:
        knots = self.knots(self.layers(self.pre(fixed) + text, absent))
        bent: Tensor = self.spline(moved, knots)
        return bent


class InverseSpline(nn.Module):
    """Its knots are the logits of the bins' widths and heights, and of the slopes between them."""

    def __init__(self, bins: int, scale: float) -> None:
        super().__init__()
        self.bins, self.scale = bins, scale

    def forward(self, y: Tensor, knots: Tensor) -> Tensor:
        widths, heights, slopes = torch.split(knots, [self.bins, self.bins, self.bins - 1], dim=2)
        return invert_spline(
            y,
            knots_x=_edges(widths * self.scale, self.bins),
            knots_y=_edges(heights * self.scale, self.bins),
            slopes=functional.pad(MIN_SLOPE + functional.softplus(slopes), (1, 1), value=1.0),
        )


def _edges(logits: Tensor, bins: int) -> Tensor:
    shares = MIN_BIN_SHARE + (1 - MIN_BIN_SHARE * bins) * logits.softmax(2)
    return (2 * functional.pad(shares.cumsum(2), (1, 0)) - 1) * SPLINE_BOUND


def invert_spline(y: Tensor, knots_x: Tensor, knots_y: Tensor, slopes: Tensor) -> Tensor:
    """Solve a rational-quadratic spline for x: Durkan et al. (2019), arXiv:1906.04032."""
    inside = y.clamp(-SPLINE_BOUND, SPLINE_BOUND)
    left = (inside >= knots_y[:, :, 1:-1]).sum(2, keepdim=True)
    x0, y0, slope0 = (values.gather(2, left) for values in (knots_x, knots_y, slopes))
    x1, y1, slope1 = (values.gather(2, left + 1) for values in (knots_x, knots_y, slopes))
    width, height, rise = x1 - x0, y1 - y0, inside - y0
    chord = height / width
    bend = rise * (slope0 + slope1 - 2 * chord)
    a = height * (chord - slope0) + bend
    b = height * slope0 - bend
    c = chord * rise
    x = x0 + width * 2 * c / (b + (b * b + 4 * a * c).relu().sqrt())
    return x + (y - inside)


class DurationPredictor(nn.Module):
    def __init__(
        self,
        pre: Kernel,
        speaker_bias: SpeakerBias,
        layers: Sequence[SeparableLayer],
        post: Kernel,
        couplings: Sequence[SplineCoupling],
        shift: Tensor,
        scale: Tensor,
    ) -> None:
        """The couplings come in the order in which they run. Shift and scale follow them."""
        super().__init__()
        self.pre = Linear(pre)
        self.speaker_bias = speaker_bias
        self.layers = SeparableStack(layers)
        self.post = Linear(post)
        self.couplings = nn.ModuleList(couplings)
        self.shift = frozen(shift)
        self.scale = frozen(scale)

    def forward(
        self, hidden: Tensor, noise: Tensor, speaker: Tensor, absent: Tensor | None = None
    ) -> Tensor:
        """Each token's length in frames, not yet rounded. `noise` has two channels."""
        text = self.post(self.layers(self.speaker_bias(self.pre(hidden), speaker), absent))
        moved, fixed = noise[:, :, :1], noise[:, :, 1:]
        for coupling in self.couplings:
            moved, fixed = fixed, coupling(moved, fixed, text, absent)
        return torch.exp((fixed - self.shift) * self.scale).squeeze(2)
