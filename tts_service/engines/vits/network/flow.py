"""The flow, run backwards: from frames drawn from the text's Gaussians to the decoder's input."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tts_service.engines.common.nn.carry import Carry, centre, delay
from tts_service.engines.common.nn.layers import (
    Conv,
    GatedTanh,
    Kernel,
    Linear,
    SpeakerBias,
    frozen,
)


@dataclass(frozen=True, slots=True)
class GateWeights:
    conv: Kernel
    speaker_bias: SpeakerBias
    outputs: Kernel
    """The residual's channels, which the last layer lacks, and then the skip's."""


@dataclass(frozen=True, slots=True)
class CouplingWeights:
    pre: Kernel
    gates: Sequence[GateWeights]
    post: Kernel


class Gate(nn.Module):
    """A WaveNet layer. Its skip output is projected ahead of time onto the half that it moves."""

    def __init__(self, weights: GateWeights, post: Kernel) -> None:
        super().__init__()
        channels = weights.conv.weight.shape[1]
        self.conv = Conv(weights.conv)
        self.speaker_bias = weights.speaker_bias
        self.activation = GatedTanh(channels)
        has_residual = len(weights.outputs.bias) > channels
        residual = weights.outputs.outputs(slice(channels))
        self.residual = Linear(residual) if has_residual else None
        skip = weights.outputs.outputs(slice(-channels, None))
        onto = post.weight.squeeze(2)
        self.shift = Linear(Kernel((onto @ skip.weight.squeeze(2)).unsqueeze(2), onto @ skip.bias))

    def forward(
        self, hidden: Tensor, moved: Tensor, speaker: Tensor, carry: Carry
    ) -> tuple[Tensor, Tensor]:
        reach = self.conv.reach
        window = carry.window(hidden, reach)
        gated = self.activation(self.speaker_bias(self.conv(window), speaker))
        if self.residual is not None:
            hidden = centre(window, reach) + self.residual(gated)
        return hidden, delay(moved, reach, carry) - self.shift(gated)


class Coupling(nn.Module):
    """Shifts one half of the channels by a function of the other."""

    def __init__(self, weights: CouplingWeights, *, mirrored: bool) -> None:
        super().__init__()
        pre, post = weights.pre, weights.post
        if mirrored:
            pre = Kernel(pre.weight.flip(1), pre.bias)
            post = Kernel(post.weight.flip(0), post.bias.flip(0))
        gates = [Gate(gate, post) for gate in weights.gates]
        self.pre = Linear(pre)
        self.gates = nn.ModuleList(gates)
        self.bias = frozen(post.bias)
        self.reach = sum(gate.conv.reach for gate in gates)

    def forward(
        self, moved: Tensor, fixed: Tensor, speaker: Tensor, carry: Carry
    ) -> tuple[Tensor, Tensor]:
        hidden = self.pre(fixed)
        for gate in self.gates:
            hidden, moved = gate(hidden, moved, speaker, carry)
        return moved - self.bias, delay(fixed, self.reach, carry)


class Flow(nn.Module):
    def __init__(self, couplings: Sequence[CouplingWeights]) -> None:
        """The couplings come in the order in which they run."""
        super().__init__()
        if len(couplings) % 2:
            raise ValueError("its flow has an odd number of couplings")
        # VITS reverses the channels before each coupling. Here the halves only swap roles, and
        # every other coupling has its weights reversed instead.
        self.couplings = nn.ModuleList(
            Coupling(weights, mirrored=index % 2 == 0) for index, weights in enumerate(couplings)
        )
        self.half_channels = len(couplings[0].post.bias)

    def forward(self, x: Tensor, speaker: Tensor, carry: Carry) -> Tensor:
        moved, fixed = x.split([self.half_channels, self.half_channels], dim=2)  # type: ignore[no-untyped-call]
        for coupling in self.couplings:
            fixed, moved = coupling(moved, fixed, speaker, carry)
        return torch.cat([moved, fixed], dim=2)
