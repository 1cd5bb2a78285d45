"""Lowering fuses the network's arithmetic, and computes rightly what it cannot fuse."""

import numpy as np
import pytest
import torch
from torch import nn

from tests.engines.speaking import HIGH, MEDIUM, voice_named
from tts_service.engines.common.nn.layers import Conv, Kernel, Linear
from tts_service.engines.common.nn.lowering import Symbol, symbolic
from tts_service.kernels.graph import compile_program
from tts_service.kernels.ops import Kind


@pytest.mark.parametrize(("name", "convolutions"), [(MEDIUM, 1 + 3 * 7), (HIGH, 1 + 4 * 19)])
def test_a_decoder_is_one_operation_for_each_convolution(name, convolutions):
    kinds = [op.kind for op in voice_named(name).model.runtime.decoder.ops]
    assert kinds == [Kind.INPUT, *[Kind.CONV] * convolutions, Kind.MIXDOWN, Kind.OUTPUT]


class Awkward(nn.Module):
    """Has sums of too many terms, a bias after an activation, and values that are used twice."""

    def __init__(self):
        super().__init__()
        self.conv = Conv(Kernel(torch.randn(6, 6, 3), torch.randn(6)), nn.ReLU(), padded=True)
        self.linear = Linear(Kernel(torch.randn(6, 6, 1), torch.randn(6)))
        self.shift = torch.randn(6)

    def forward(self, x):
        a, b = self.conv(x), self.linear(x)
        c = (b + a + x + a) * 0.5 + self.shift - nn.functional.leaky_relu(b, 0.2)
        return torch.cat([c + (a - self.shift), torch.exp(x[:, :, 1:3] * 0.5), b], dim=2)


def test_arithmetic_that_cannot_be_fused_is_still_right():
    torch.manual_seed(0)
    module, x, symbol = Awkward(), torch.randn(1, 21, 6), Symbol.input(6)
    program = compile_program([symbol.node], [symbolic(module, {})(symbol).node])
    np.testing.assert_allclose(program.run(x[0].numpy())[0], module(x)[0], atol=1e-4)


def test_a_function_that_the_kernels_lack_is_named():
    with pytest.raises(ValueError, match="cannot compute cos"):
        torch.cos(Symbol.input(4))
