"""A program: operations with their packed weights, on disk and in memory, and its streams."""

import ctypes
import json
import math
import threading
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tts_service.kernels.library import MAX_THREADS, PassStruct, RunPass, fastest_library
from tts_service.kernels.ops import GROUP, Activation, Kind, Op
from tts_service.kernels.plan import Plan

Floats: TypeAlias = NDArray[np.float32]

FORMAT = 1
MAX_FRAMES = 4096
"""In one pass. It bounds the memory that each thread keeps."""
_CACHE_LINE = 64
_NO_CONDITIONS = np.zeros((4, 0), np.float32)


def aligned(count: int) -> Floats:
    """Uninitialized floats that start on a cache line."""
    spare = np.empty(count + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + count]


class Program:
    """It holds no state, so any number of threads can run it at once."""

    def __init__(self, ops: Sequence[Op], weights: Floats, run_pass: RunPass | None = None) -> None:
        """Raises ValueError if the kernels cannot run it. `run_pass` is the fastest by default."""
        self.ops = ops
        self.plan = Plan(ops)
        if weights.shape != (self.plan.weight_floats,):
            raise ValueError(f"it needs {self.plan.weight_floats} weights, not {weights.shape}")
        self.weights = np.ascontiguousarray(weights, np.float32)
        self.run_pass = run_pass or fastest_library()[1]

    def save(self, path: Path) -> None:
        """Three parts: a line with the format and a CRC-32, a line of JSON, and the weights."""
        listing = json.dumps([asdict(op) for op in self.ops]).encode() + b"\n"
        with path.open("wb") as file:
            file.writelines([_first_line(listing, self.weights), listing, self.weights.data])

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open("rb") as file:
            first_line, listing = file.readline(), file.readline()
            weights = aligned((path.stat().st_size - file.tell()) // 4)
            file.readinto(weights.data)
        if first_line != _first_line(listing, weights):
            raise ValueError(f"{path} is damaged, or is not a program of format {FORMAT}")
        return cls([_op(**fields) for fields in json.loads(listing)], weights)

    def run(self, *inputs: Floats, bias_row: int = 0, threads: int = 1) -> list[Floats]:
        """The outputs for whole inputs, in one pass."""
        return ProgramState(self, bias_row).push(*inputs, is_last=True, threads=threads)


def _first_line(listing: bytes, weights: Floats) -> bytes:
    return b"onset-program %d %08x\n" % (FORMAT, zlib.crc32(weights.data, zlib.crc32(listing)))


def _op(kind: int, activation: int, inputs: list[int], addends: list[int], **rest: Any) -> Op:
    rest |= {
        "activation": Activation(activation),
        "inputs": tuple(inputs),
        "addends": tuple(addends),
    }
    return Op(Kind(kind), **rest)


class _Workspace(threading.local):
    """The arena and scratch of the passes that one thread runs. They grow to the largest pass."""

    def __init__(self) -> None:
        self._arrays = [aligned(0)] * (1 + MAX_THREADS)

    def addresses(self, *sizes: int) -> list[int]:
        for index, size in enumerate(sizes):
            if len(self._arrays[index]) < size:
                self._arrays[index] = aligned(size)
        return [array.ctypes.data for array in self._arrays]


_workspace = _Workspace()


class _Stream:
    """What the two ways of running a program share: its conditions, and the native call."""

    def __init__(self, program: Program, bias_row: int, conditions: Floats, rows: int) -> None:
        plan = program.plan
        if not 0 <= bias_row < (plan.bias_rows or math.inf):
            raise ValueError(f"there is no row {bias_row} of biases")
        if plan.conditions and conditions.shape != (rows, plan.conditions):
            expected = rows, plan.conditions
            raise ValueError(f"the conditions must be {expected}, not {conditions.shape}")
        self._program = program
        self._bias_row = bias_row
        # The last operation's padding channels read past its own columns.
        self._conditions = np.ones((4, plan.conditions + GROUP), np.float32)
        self._conditions[:rows, : plan.conditions] = conditions if plan.conditions else 0

    def _count_frames(self, inputs: Sequence[Floats], is_last: bool) -> int:
        """Raises ValueError unless one pass can take `inputs`."""
        plan = self._program.plan
        frames = len(inputs[0]) // plan.inputs[0].rate if inputs else 0
        expected = [(port.steps_between(0, frames, is_last), port.channels) for port in plan.inputs]
        if (shapes := [each.shape for each in inputs]) != expected:
            raise ValueError(f"the inputs must have the shapes {expected}, not {shapes}")
        if frames > MAX_FRAMES:
            raise ValueError(f"a pass takes at most {MAX_FRAMES} frames, not {frames}")
        return frames

    def _ports(self, inputs: Sequence[Floats], start: int, end: int, is_last: bool) -> list[Floats]:
        """The inputs, and then room for the outputs."""
        arrays = [np.ascontiguousarray(each, np.float32) for each in inputs]
        for port in self._program.plan.outputs:
            steps = port.steps_between(start, end, is_last)
            arrays.append(np.empty((steps, port.channels), np.float32))
        return arrays

    def _call(self, ports: Sequence[Floats], frames: int, threads: int, **fields: int) -> None:
        """Without an `arena` among the fields of the pass, it takes the thread's."""
        program, plan = self._program, self._program.plan
        threads = min(max(threads, 1), MAX_THREADS)
        arena, *scratch = _workspace.addresses(
            0 if "arena" in fields else plan.arena.at(frames), *[plan.scratch.at(frames)] * threads
        )
        program.run_pass(
            PassStruct(
                ops=plan.structs,
                weights=program.weights.ctypes.data,
                scratch=tuple(scratch),
                ports=(ctypes.c_void_p * len(ports))(*(each.ctypes.data for each in ports)),
                bias_row=self._bias_row,
                threads=threads,
                conditions=self._conditions.ctypes.data,
                condition_stride=self._conditions.shape[1],
                **{"arena": arena, "count": len(plan.structs), **fields},
            )
        )


class ProgramState(_Stream):
    """One stream's way through a program in time: its position, and the tails that it carries."""

    def __init__(
        self, program: Program, bias_row: int = 0, conditions: Floats = _NO_CONDITIONS
    ) -> None:
        """The rows of `conditions` are the instance norms' gains, shifts, means and deviations."""
        super().__init__(program, bias_row, conditions, rows=4)
        self._tails = aligned(program.plan.state_floats)
        self._frames = 0
        self._has_ended = False

    def push(self, *inputs: Floats, is_last: bool, threads: int = 1) -> list[Floats]:
        """Feed frames in, in one native call, and return the steps that each output gained.

        However the input is cut into passes, the outputs join to the same, but for rounding.
        """
        if self._has_ended:
            raise ValueError("the stream has ended")
        if self._program.plan.needs_whole_input and not is_last:
            raise ValueError("attention needs the whole input in one pass")
        frames = self._count_frames(inputs, is_last)
        start, end = self._frames, self._frames + frames
        ports, state = self._ports(inputs, start, end, is_last), self._tails.ctypes.data
        self._call(ports, frames, threads, state=state, start=start, end=end, is_last=bool(is_last))
        self._frames, self._has_ended = end, is_last
        return ports[len(inputs) :]


class MeasuredRun(_Stream):
    """A whole input's way through a program in depth, some operations at a time.

    Instance norms measure their own means and deviations, so no output comes before the end.
    """

    def __init__(self, program: Program, inputs: Sequence[Floats], conditions: Floats) -> None:
        """The rows of `conditions` are the instance norms' gains and shifts."""
        super().__init__(program, 0, conditions, rows=2)
        self._frames = self._count_frames(inputs, is_last=True)
        self._arrays = self._ports(inputs, 0, self._frames, is_last=True)
        self._arena = aligned(program.plan.arena.at(self._frames))
        self._done = 0
        self.outputs = self._arrays[len(inputs) :]
        self.moments = self._conditions[2:, : program.plan.conditions]
        """The means and the deviations. Like the outputs, they are whole after the last call."""

    def run_to(self, end: int, threads: int = 1) -> None:
        """Run the operations before `end` that have not run yet, in one native call."""
        if not self._done <= end <= len(self._program.ops):
            raise ValueError(f"it cannot run from operation {self._done} to {end}")
        whole = {"end": self._frames, "is_last": True, "measures": True}
        place = {"arena": self._arena.ctypes.data, "first": self._done, "count": end}
        self._call(self._arrays, self._frames, threads, **whole, **place)
        self._done = end
