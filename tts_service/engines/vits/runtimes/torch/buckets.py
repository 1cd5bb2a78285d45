"""Runs a function of tensors at a few fixed shapes, on any device."""

import logging
from collections.abc import Callable, Iterable, Sequence, Sized
from functools import partial
from math import prod
from typing import Any, NamedTuple, TypeAlias, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor

from tts_service.engines.common.arrays import Floats

CAUTIOUS_PASSES = 500
"""For how long batches stay smaller after memory has run out."""
_NO_MEMORY = "There is no memory for batches of %d × %d, so none will run."

Compute: TypeAlias = Callable[[], Tensor]
Item = TypeVar("Item", bound=Sized)
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Shape(NamedTuple):
    batch: int
    steps: int


class Launch:
    """A function at one shape. Its buffers never move, so what it does can be recorded."""

    def __init__(
        self, function: Callable[..., Tensor], blanks: Sequence[Tensor], device: torch.device
    ) -> None:
        is_pinned = device.type == "cuda"
        self._staged = [blank.pin_memory() if is_pinned else blank for blank in blanks]
        self._on_device = [blank.to(device) for blank in blanks]
        self.inputs: list[NDArray[Any]] = [staged.numpy() for staged in self._staged]
        """Fill these, and then call `run`."""
        self.compute: Compute = partial(function, *self._on_device)
        # The first run at a shape loads and chooses its kernels.
        example = self.compute()
        self._output = torch.empty(example.shape, dtype=example.dtype, pin_memory=is_pinned)

    def run(self) -> Floats:
        """The result lasts until the next run."""
        for staged, on_device in zip(self._staged, self._on_device, strict=True):
            on_device.copy_(staged, non_blocking=True)
        # The only moment at which the host waits for the device. It lets go of the GIL.
        return self._output.copy_(self.compute()).numpy()


class Buckets:
    def __init__(self, shapes: Iterable[Shape], prepare: Callable[[Shape], Launch]) -> None:
        """Warms each shape, and leaves out the batches for which there is no memory."""
        self.launches: dict[Shape, Launch] = {}
        self._too_large = 0
        self._cautious_for = 0
        for shape in sorted(shapes):
            try:
                self.launches[shape] = prepare(shape)
            except torch.OutOfMemoryError:
                if shape.batch == 1:
                    raise
                log.warning(_NO_MEMORY, *shape)

    def drop_largest(self) -> bool:
        """Give up the largest batch. False if only single items are left."""
        batches = [shape for shape in self.launches if shape.batch > 1]
        if largest := max(batches, key=prod, default=None):
            log.warning(_NO_MEMORY, *largest)
            del self.launches[largest]
        return bool(largest)

    def map(
        self, run: Callable[[Launch, Sequence[Item]], Sequence[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Run all the items, in as few batches as the shapes and the memory allow."""
        waiting = sorted(range(len(items)), key=lambda index: -len(items[index]))
        results: dict[int, Result] = {}
        self._cautious_for = max(self._cautious_for - 1, 0)
        while waiting:
            shape = self._shape_for(len(waiting), len(items[waiting[0]]))
            batch = waiting[: shape.batch]
            try:
                made = run(self.launches[shape], [items[index] for index in batch])
            except torch.OutOfMemoryError:
                if shape.batch == 1:
                    raise
                log.warning("Memory ran out in a batch of %d, so batches shrink.", shape.batch)
                self._too_large, self._cautious_for = shape.batch, CAUTIOUS_PASSES
                continue
            results.update(zip(batch, made, strict=True))
            del waiting[: shape.batch]
        return [results[index] for index in range(len(items))]

    def _shape_for(self, count: int, longest: int) -> Shape:
        steps = min(shape.steps for shape in self.launches if shape.steps >= longest)
        allowed = [
            shape
            for shape in self.launches
            if shape.steps == steps and not (self._cautious_for and shape.batch >= self._too_large)
        ]
        return next((shape for shape in allowed if shape.batch >= count), allowed[-1])
