"""A transformer's matrix products: in torch, or in the native kernels where those are faster."""

import math
import operator
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from tts_service.engines.common.nn.lowering import Symbol
from tts_service.engines.placement import Placement
from tts_service.kernels.graph import compile_program
from tts_service.kernels.ops import MAX_CHANNELS

LARGE = 2**19
"""Weights in a matrix. With the few rows of a step, fetching a large one is most of the cost. The
kernels fetch it once for the whole batch, in order. On small ones torch has less overhead."""


class TorchLinear:
    def __init__(self, weight: Tensor) -> None:
        self._weight = weight.T.contiguous()

    def __call__(self, x: Tensor, threads: int) -> Tensor:
        return x.mm(self._weight)


class NativeLinear:
    """A convolution with one tap. A row too wide for the kernels goes in and out in pieces."""

    def __init__(self, weight: Tensor) -> None:
        outputs, inputs = weight.shape
        self._inputs = math.ceil(inputs / MAX_CHANNELS)
        blocks = np.array_split(weight.numpy(), self._inputs, axis=1)
        pieces = [Symbol.input(block.shape[1]) for block in blocks]
        sums = []
        for first in range(0, outputs, MAX_CHANNELS):
            own = (block[first : first + MAX_CHANNELS] for block in blocks)
            sums.append(reduce(operator.add, map(Symbol.projected, pieces, own)))
        self._program = compile_program([x.source for x in pieces], [y.node for y in sums])

    def __call__(self, x: Tensor, threads: int) -> Tensor:
        pieces = np.array_split(x.numpy(), self._inputs, axis=1)
        return torch.from_numpy(np.hstack(self._program.run(*pieces, threads=threads)))


def linear(weight: Tensor, placement: Placement) -> TorchLinear | NativeLinear:
    """`weight` is [outputs, inputs]."""
    is_native = placement.runtime == "native" and weight.numel() >= LARGE
    return NativeLinear(weight) if is_native else TorchLinear(weight)
