"""The streaming state of every open stream: one row each of one tensor on the device.

A pass reads a stream's row and writes a new one, so a pass that fails has changed nothing. When no
row is free, the tails wait in host memory instead.
"""

from collections import deque
from typing import TypeAlias

import torch
from torch import Tensor

StoredTails: TypeAlias = int | Tensor | None
"""One stream's tails: a row of the pool, a copy on the host, or none yet."""


class TailPool:
    def __init__(self, rows: Tensor, largest_batch: int) -> None:
        """The first rows belong to the places in a batch, for items that have none of their own."""
        self.rows = rows
        self._free = deque(range(largest_batch, len(rows)))

    @property
    def free(self) -> int:
        return len(self._free)

    def locate(self, stored: StoredTails, place: int) -> int:
        """The row from which the item at `place` in the batch reads its tails."""
        if isinstance(stored, int):
            return stored
        if stored is not None:
            self.rows[place].copy_(stored)
        return place

    def reserve(self) -> int | None:
        return self._free.pop() if self._free else None

    def release(self, stored: StoredTails) -> None:
        """Safe on any thread: a deque's append needs no lock."""
        if isinstance(stored, int):
            self._free.append(stored)

    def spill(self, place: int) -> Tensor:
        """Take what an item that got no row has left at its place."""
        return self.rows[place].to(torch.device("cpu"), copy=True)
