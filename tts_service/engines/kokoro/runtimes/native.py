"""Runs the exported programs on the native kernels."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from tts_service.engines.common import store
from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.strides import stride_end
from tts_service.engines.kokoro.conditioning import Conditioning, Inputs
from tts_service.engines.kokoro.runtimes.protocol import (
    CHUNK,
    DECODE,
    EXACT,
    FIRST_CHUNK,
    Script,
    Task,
)
from tts_service.engines.protocol import WorkItem
from tts_service.kernels.program import MeasuredRun, Program, ProgramState

EXPORTER = "tts_service.engines.kokoro.runtimes.native_export"
SHELF = "kokoro-1"
"""Raise the number with any change to the network or its export."""
FLOPS_PER_ITEM = 6_000_000_000
"""Of a whole run. About what the longest chunk takes."""
FIRST_FRAMES = 14
"""Of audio in the first chunk. Each later one is made while those before it play, so they grow."""
MAX_STRIDE = 32


class NativeRuntime:
    max_batch = 1
    max_threads = 2

    def __init__(self, folder: Path) -> None:
        self.conditioning = Conditioning.load(folder / "conditioning.npz")
        self.decoder = Program.load(folder / "decoder.program")
        self.generator = Program.load(folder / "generator.program")
        (output,) = self.generator.plan.outputs
        self._lookahead = math.ceil(output.lag / output.rate)
        self.first_chunk = WorkItem(FIRST_CHUNK, self._lookahead + FIRST_FRAMES)

    @classmethod
    def of(cls, model: Path, cache_dir: Path) -> Self:
        """Prepares the model, unless the cache has it."""
        build = partial(store.prepare_in_child, EXPORTER, "Kokoro", model, "native")
        return cls(store.find_or_build(cache_dir, SHELF, [model], "native", build))

    def decode(self, inputs: Inputs) -> Script[Floats]:
        return _in_depth(self.decoder, inputs, DECODE, frames=2 * len(inputs.arrays[0]))

    def generate(self, inputs: Inputs) -> Script[Floats]:
        return _in_depth(self.generator, inputs, EXACT, frames=len(inputs.arrays[0]))

    def stream(self, inputs: Inputs, start: int, end: int) -> Iterator[Task]:
        state, total = ProgramState(self.generator, 0, inputs.conditions), len(inputs.arrays[0])

        def push(first: int, last: int, threads: int) -> Floats:
            arrays = inputs.frames(first, last, surplus=int(last == total))
            return state.push(*arrays, is_last=last == total, threads=threads)[0]

        end = min(end + self._lookahead, total)
        kind, size, stride = FIRST_CHUNK, int(self.first_chunk.size), FIRST_FRAMES
        while start < end:
            stop = stride_end(start, size, end)
            yield Task.of(partial(push, start, stop), WorkItem(kind, stop - start))
            start, kind, size, stride = stop, CHUNK, stride, min(2 * stride, MAX_STRIDE)


def _in_depth(program: Program, inputs: Inputs, kind: str, frames: int) -> Script[Floats]:
    """A whole run, as tasks of a few operations each."""
    run = MeasuredRun(program, inputs.arrays, inputs.conditions)
    done = np.cumsum(program.plan.flops)
    count = math.ceil(done[-1] * len(inputs.arrays[0]) / FLOPS_PER_ITEM)
    ends = np.searchsorted(done, done[-1] * np.arange(1, count + 1) / count, side="right")
    for index, end in enumerate(ends):
        work_items = [WorkItem(kind, frames / count)] * (count - index)
        yield Task.of(partial(run.run_to, int(end)), *work_items)
    return run.outputs[0]
