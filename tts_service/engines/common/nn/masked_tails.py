"""Streaming with chunks that never change shape.

Each window gives as many steps as it is given, `reach` steps late. So a stream's first steps lie
before its start, and it is fed past its end until the last ones come out. Every window zeroes
what lies outside its stream. That is the padding which the network was trained with, and it also
wipes out whatever the buffers held before: no state has to be cleared.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from tts_service.engines.common.nn.carry import Carry, Tails

PROBE_FRAMES = 96
"""More than any of the networks looks ahead."""

WORD = torch.int32
"""Tails of either precision are stored side by side, as words."""


@dataclass(frozen=True, slots=True)
class Timebase:
    """How the steps at one place in the network relate to the frames that went in."""

    rate: int
    """Steps for each frame."""
    lag: int
    """How many steps it runs behind."""

    @classmethod
    def between(cls, whole: Tensor, opening: Tensor) -> Self:
        """From the same frames, run as a whole stream and as the first chunk of a longer one."""
        return cls(whole.shape[1] // PROBE_FRAMES, whole.shape[1] - opening.shape[1])


@dataclass(frozen=True, slots=True)
class StateLayout:
    """What a network asks of its carry, found by running it."""

    windows: tuple[Timebase, ...]
    """Of each window's input, in the order in which they are asked for."""
    output: Timebase
    width: int
    """How many words all the tails of one stream take."""

    @classmethod
    def of(cls, stream: Callable[[Carry], Tensor]) -> Self:
        """`stream` runs the network over PROBE_FRAMES frames."""
        whole, opening = _Recorder(is_last=True), _Recorder(is_last=False)
        output = Timebase.between(stream(whole), stream(opening))
        windows = tuple(map(Timebase.between, whole.inputs, opening.inputs))
        return cls(windows, output, sum(tail.nbytes for tail in whole.after) // WORD.itemsize)


class _Recorder(Tails):
    def __init__(self, *, is_last: bool) -> None:
        super().__init__(None, torch.tensor(int(is_last)))
        self.inputs: list[Tensor] = []

    def window(self, x: Tensor, reach: int) -> Tensor:
        self.inputs.append(x)
        return super().window(x, reach)


class MaskedTails:
    """Carries a batch of streams, each at its own position, over one chunk."""

    def __init__(
        self, layout: StateLayout, tails: Tensor, start: Tensor, total: Tensor, frames: int
    ) -> None:
        """`tails` is [batch, width], and is updated in place. The rest count frames."""
        self._windows = iter(layout.windows)
        self._tails = tails
        self._used = 0
        # One mask for each rate, of which the windows take views: a mask each would double the
        # number of kernels. A tail reaches back at most twice as far as the output lags.
        self._history = 2 * math.ceil(layout.output.lag / layout.output.rate)
        position = start[:, None] + torch.arange(-self._history, frames, device=tails.device)
        outside = (position < 0) | (position >= total[:, None])
        self._outside = {
            rate: outside[:, :, None].expand(-1, -1, rate).reshape(len(tails), -1, 1)
            for rate in {window.rate for window in layout.windows}
        }

    def window(self, x: Tensor, reach: int) -> Tensor:
        timebase, (_, steps, channels) = next(self._windows), x.shape
        size = 2 * reach * channels * x.itemsize // WORD.itemsize
        words = self._tails[:, self._used : self._used + size]
        tail = words.view(x.dtype).view(-1, 2 * reach, channels)
        self._used += size
        first = self._history * timebase.rate - timebase.lag
        outside = self._outside[timebase.rate][:, first - 2 * reach : first + steps]
        # Filled rather than multiplied, which would keep a stale NaN.
        window = torch.cat([tail, x], dim=1).masked_fill_(outside, 0)
        tail.copy_(window[:, steps:])
        return window
