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
from tts_service.kernels.ops import Activation, Kind, Op
from tts_service.kernels.plan import Plan

Floats: TypeAlias = NDArray[np.float32]

FORMAT = 1
MAX_FRAMES = 4096
"""In one pass. It bounds the memory that each thread keeps."""
_CACHE_LINE = 64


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


class ProgramState:
    """One stream's way through a program: its position, and the tails that it carries."""

    def __init__(self, program: Program, bias_row: int = 0) -> None:
        if not 0 <= bias_row < (program.plan.bias_rows or math.inf):
            raise ValueError(f"there is no row {bias_row} of biases")
        self._program = program
        self._bias_row = bias_row
        self._tails = aligned(program.plan.state_floats)
        self._frames = 0
        self._has_ended = False

    def push(self, *inputs: Floats, is_last: bool, threads: int = 1) -> list[Floats]:
        """Feed frames in, in one native call, and return the steps that each output gained.

        However the input is cut into passes, the outputs join to the same, but for rounding.
        """
        program, plan = self._program, self._program.plan
        frames = self._count_frames(inputs, is_last)
        start, end = self._frames, self._frames + frames
        arrays = [np.ascontiguousarray(each, np.float32) for each in inputs]
        for port in plan.outputs:
            steps = port.steps_between(start, end, is_last)
            arrays.append(np.empty((steps, port.channels), np.float32))
        threads = min(max(threads, 1), MAX_THREADS)
        arena, *scratch = _workspace.addresses(
            plan.arena.at(frames), *[plan.scratch.at(frames)] * threads
        )
        program.run_pass(
            PassStruct(
                ops=plan.structs,
                count=len(plan.structs),
                weights=program.weights.ctypes.data,
                state=self._tails.ctypes.data,
                arena=arena,
                scratch=tuple(scratch),
                ports=(ctypes.c_void_p * len(arrays))(*(each.ctypes.data for each in arrays)),
                start=start,
                end=end,
                is_last=bool(is_last),
                bias_row=self._bias_row,
                threads=threads,
            )
        )
        self._frames, self._has_ended = end, is_last
        return arrays[len(inputs) :]

    def _count_frames(self, inputs: Sequence[Floats], is_last: bool) -> int:
        """Raises ValueError unless the program can take `inputs` now."""
        plan = self._program.plan
        if self._has_ended:
            raise ValueError("the stream has ended")
        if plan.needs_whole_input and not is_last:
            raise ValueError("attention needs the whole input in one pass")
        frames = len(inputs[0]) // plan.inputs[0].rate if inputs else 0
        expected = [(frames * port.rate, port.channels) for port in plan.inputs]
        if (shapes := [each.shape for each in inputs]) != expected:
            raise ValueError(f"the inputs must have the shapes {expected}, not {shapes}")
        if frames > MAX_FRAMES:
            raise ValueError(f"a pass takes at most {MAX_FRAMES} frames, not {frames}")
        return frames
