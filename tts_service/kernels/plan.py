"""Lays a checked list of operations out in time and in memory.

Every offset that the C code is given is computed here, from the operations' shapes. None is read
from a file.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from tts_service.kernels.library import OpStruct
from tts_service.kernels.ops import Kind, Op, check, padded

MAX_RATE = 4096


class Size(NamedTuple):
    """A number of floats that grows with the frames in a pass."""

    fixed: int = 0
    per_frame: int = 0

    def at(self, frames: int) -> int:
        return self.fixed + self.per_frame * frames

    def covering(self, other: "Size") -> "Size":
        return Size(max(self.fixed, other.fixed), max(self.per_frame, other.per_frame))


@dataclass(frozen=True, slots=True)
class Port:
    """One of the caller's arrays."""

    channels: int
    rate: int
    """Steps for each frame."""
    lag: int
    """How many steps it trails the input by, until the last pass."""
    surplus: int
    """Steps after its last whole frame."""

    def steps_between(self, start: int, end: int, is_last: bool) -> int:
        """How many steps it gains in the pass that feeds those frames in."""
        made = max(end * self.rate + (self.surplus if is_last else -self.lag), 0)
        return made - max(start * self.rate - self.lag, 0)


class Plan:
    def __init__(self, ops: Sequence[Op]) -> None:
        """Raises ValueError if the kernels cannot run the operations."""
        for index, op in enumerate(ops):
            check(op, ops[:index])
        rates = _rates(ops)
        surpluses = _surpluses(ops)
        lags = _lags(ops)
        tails = _tails(ops, lags)
        offsets, self.arena = _places(ops, rates, lags, tails)

        ports = [
            i for kind in (Kind.INPUT, Kind.OUTPUT) for i, op in enumerate(ops) if op.kind == kind
        ]
        described = [
            (ops[i].kind, Port(ops[i].channels, rates[i], lags[i], surpluses[i])) for i in ports
        ]
        self.inputs = [port for kind, port in described if kind == Kind.INPUT]
        self.outputs = [port for kind, port in described if kind == Kind.OUTPUT]
        if not (self.inputs and self.outputs):
            raise ValueError("a program needs an input and an output")
        tables = {op.bias_rows for op in ops} - {1}
        self.bias_rows = min(tables, default=0)
        """Zero: any row will do, because no operation has a table."""
        self.needs_whole_input = any(op.kind == Kind.ATTENTION for op in ops)
        norms = [op for op in ops if op.kind == Kind.INSTANCE_NORM]
        self.conditions = max((op.first_condition + op.channels for op in norms), default=0)
        """How many columns of conditions a stream needs."""

        self.structs = (OpStruct * len(ops))()
        self.weight_floats = self.state_floats = 0
        self.flops: list[int] = []
        """Of each operation, for one frame."""
        self.scratch = Size()
        for index, (op, struct) in enumerate(zip(ops, self.structs, strict=True)):
            for name, _ in OpStruct._fields_:  # type: ignore[misc]
                if isinstance(value := getattr(op, name, None), int | float):
                    setattr(struct, name, value)
            input_stride = ops[op.inputs[0]].stride if op.inputs else 0
            struct.inputs = (*op.inputs, -1, -1, -1)[:3]
            struct.addends = (*op.addends, -1, -1)[:2]
            struct.block = op.block(input_stride)
            struct.port = ports.index(index) if index in ports else -1
            struct.rate, struct.lag, struct.tail = rates[index], lags[index], tails[index]
            struct.surplus = surpluses[index]
            struct.offset, struct.frame_offset = offsets[index]
            struct.weights = self.weight_floats
            struct.bias = struct.weights + op.weight_floats(input_stride)
            struct.bias_stride = op.bias_row_floats if op.bias_rows > 1 else 0
            self.weight_floats = struct.bias + op.bias_floats
            struct.state = self.state_floats
            self.state_floats += tails[index] * op.stride
            self.flops.append(round(op.flops_per_step(input_stride) * rates[index]))
            fixed, per_step = op.scratch_floats(input_stride)
            self.scratch = self.scratch.covering(Size(fixed, per_step * rates[index]))
        self.flops_per_frame = sum(self.flops)


def _rates(ops: Sequence[Op]) -> list[int]:
    rates: list[int] = []
    for index, op in enumerate(ops):
        rate, *others = {rates[i] for i in op.inputs + op.addends} or {1}
        if others or rate * op.upsample > MAX_RATE:
            raise ValueError(f"operation {index} needs inputs of one rate, up to {MAX_RATE}")
        rates.append(rate * op.upsample)
    return rates


def _surpluses(ops: Sequence[Op]) -> list[int]:
    """How many steps each operation has after its last whole frame."""
    surpluses: list[int] = []
    for index, op in enumerate(ops):
        given, *others = {surpluses[i] for i in op.inputs + op.addends} or {0}
        if others or (given and (op.surplus or op.upsample > 1 or op.kind == Kind.ATTENTION)):
            raise ValueError(f"operation {index} needs inputs of one length, in whole frames")
        surpluses.append(given + op.surplus)
    return surpluses


def _reads(op: Op) -> Iterator[tuple[int, int, int]]:
    """Each operation that `op` reads, and how many steps to the left and right of its own."""
    yield from ((index, op.left, op.right) for index in op.inputs)
    yield from ((index, 0, 0) for index in op.addends)


def _lags(ops: Sequence[Op]) -> list[int]:
    """How many steps each operation trails the input by.

    Outputs come as early as they can. All else comes as late as it can, so that a first pass
    computes nothing that its output does not need.
    """
    row_lags: list[int] = []  # In steps of the operation's input.

    def lag(index: int) -> int:
        return row_lags[index] * ops[index].upsample + ops[index].crop

    for op in ops:
        row_lags.append(max((lag(i) + right for i, _, right in _reads(op)), default=0))
    latest: dict[int, int] = {}
    for index, op in reversed(list(enumerate(ops))):
        if op.kind != Kind.INPUT and index in latest:
            row_lags[index] = (latest[index] - op.crop) // op.upsample
        for source, _, right in _reads(op):
            needed = row_lags[index] - right
            latest[source] = min(latest.get(source, needed), needed)
    return list(map(lag, range(len(ops))))


def _tails(ops: Sequence[Op], lags: Sequence[int]) -> list[int]:
    """How many steps of each output later operations still need in the next pass."""
    tails = [op.crop for op in ops]  # The steps that are cropped are written there.
    for op, lag in zip(ops, lags, strict=True):
        for source, left, _ in _reads(op):
            tails[source] = max(tails[source], lag // op.upsample + left - lags[source])
    return tails


def _places(
    ops: Sequence[Op], rates: Sequence[int], lags: Sequence[int], tails: Sequence[int]
) -> tuple[list[Size], Size]:
    """Each output's offset in the arena, and the arena's size. Outputs take turns in buffers."""
    last_reader = {source: index for index, op in enumerate(ops) for source, _, _ in _reads(op)}
    sizes: list[Size] = []
    busy_until: list[int] = []
    buffers = []
    for index, op in enumerate(ops):
        # The last pass also makes the steps by which it lagged, and then a surplus step or a row
        # that overhangs the end.
        steps = tails[index] + lags[index] + op.upsample
        size = Size(padded(steps * op.stride), padded(rates[index] * op.stride))
        free = [buffer for buffer, reader in enumerate(busy_until) if reader < index]
        if not free:
            free = [len(sizes)]
            sizes.append(Size())
            busy_until.append(0)
        buffer = min(free, key=lambda each: abs(sizes[each].per_frame - size.per_frame))
        sizes[buffer] = sizes[buffer].covering(size)
        busy_until[buffer] = last_reader.get(index, index)
        buffers.append(buffer)
    *starts, end = accumulate(sizes, lambda a, b: Size(a[0] + b[0], a[1] + b[1]), initial=Size())
    return [starts[buffer] for buffer in buffers], end
