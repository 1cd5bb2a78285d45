"""How a layer sees past the edges of a chunk.

A layer that needs `reach` steps on either side asks the carry for a window, and convolves it with
no padding. That is all there is to streaming: one chunk or a hundred, the layers are the same.
"""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor


class Carry(Protocol):
    def window(self, x: Tensor, reach: int) -> Tensor:
        """The steps that can now be computed, with `reach` steps of context at each end."""


def centre(window: Tensor, reach: int) -> Tensor:
    return window[:, reach:-reach] if reach else window


def delay(x: Tensor, reach: int, carry: Carry) -> Tensor:
    """Hold `x` back to stay in step with a branch that looks `reach` steps ahead."""
    return centre(carry.window(x, reach), reach) if reach else x


class Tails:
    """Carries one stream over one chunk, by keeping the end of each window for the next.

    A stream's tails start as the zero padding on its left, and its last chunk adds that on its
    right. So the first chunk comes out short by the network's lookahead, which it must exceed,
    and the last comes out long by as much. No step is computed early or twice.
    """

    def __init__(self, before: Sequence[Tensor] | None, is_last: Tensor) -> None:
        """`before` is the previous chunk's `after`. `is_last` is 0 or 1, so that it exports."""
        self._before = before
        self._is_last = is_last
        self.after: list[Tensor] = []

    def window(self, x: Tensor, reach: int) -> Tensor:
        padding = torch.zeros(1, reach, int(x.shape[2]), dtype=x.dtype, device=x.device)
        tail = padding if self._before is None else self._before[len(self.after)]
        window = torch.cat([tail, x, padding[:, : reach * self._is_last]], dim=1)
        self.after.append(window[:, -2 * reach :])
        return window
