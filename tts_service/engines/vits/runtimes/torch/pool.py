"""Where streams keep their tails between chunks: one row each of one tensor on the device.

A pass reads a stream's row and writes a new one, so a pass that fails has changed nothing. A row
is free again once nothing refers to it, which covers turns that are cancelled. When no row is
free, the tails wait in host memory instead.
"""

from collections import deque
from typing import TypeAlias

import torch
from torch import Tensor


class Row:
    __slots__ = ("_free", "index")

    def __init__(self, index: int, free: deque[int]) -> None:
        self.index = index
        self._free = free

    def __del__(self) -> None:
        # This runs on any thread, at any moment. A deque's append needs no lock.
        self._free.append(self.index)


Kept: TypeAlias = Row | Tensor | None
"""One stream's tails: in the pool, on the host, or none yet."""


class TailPool:
    def __init__(self, rows: Tensor, largest_batch: int) -> None:
        """The first rows belong to the places in a batch, for items that have none of their own."""
        self.rows = rows
        self._free = deque(range(largest_batch, len(rows)))

    @property
    def free(self) -> int:
        return len(self._free)

    def locate(self, kept: Kept, place: int) -> int:
        """The row from which the item at `place` in the batch reads its tails."""
        if isinstance(kept, Row):
            return kept.index
        if kept is not None:
            self.rows[place].copy_(kept)
        return place

    def reserve(self) -> Row | None:
        return Row(self._free.pop(), self._free) if self._free else None

    def spill(self, place: int) -> Tensor:
        """Take what an item that got no row has left at its place."""
        return self.rows[place].to(torch.device("cpu"), copy=True)
