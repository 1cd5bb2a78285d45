"""Operations as a graph with plain weights, and their packing into a program."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tts_service.kernels.ops import GROUP, MAX_POINTS, PANEL, Activation, Kind, Op, padded
from tts_service.kernels.program import Program, aligned

Array: TypeAlias = NDArray[Any]

_NONE = np.zeros((1, 0))
_TINY = 1e-30
"""Smaller weights become zero, because their products are denormal, which is slow."""


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    """An operation that refers to its sources themselves, where an `Op` has their indexes."""

    op: Op
    inputs: tuple["Node", ...] = ()
    addends: tuple["Node", ...] = ()
    weight: Array = field(default_factory=lambda: _NONE)
    """conv: [outputs, inputs, taps]. depthwise and mixdown: [channels, upsample * taps].
    norm: the gains, and instance norm: the alphas, [channels].
    attention: the nearby keys and values, [2, taps, head size]."""
    bias: Array = field(default_factory=lambda: _NONE)
    """[rows, outputs]."""
    age: int = field(default_factory=itertools.count().__next__, init=False)
    """Nodes are numbered as they are made, so each comes after its sources."""

    @property
    def rate(self) -> int:
        """Steps for each frame."""
        return self.op.upsample * (self.inputs[0].rate if self.inputs else 1)


def compile_program(inputs: Sequence[Node], outputs: Sequence[Node]) -> Program:
    """The program that computes `outputs`. Its arrays are in the order given here."""
    reached, waiting = set(inputs), list(outputs)
    while waiting:
        if (node := waiting.pop()) not in reached:
            reached.add(node)
            waiting += node.inputs + node.addends
    nodes = [*inputs, *sorted(reached - set(inputs), key=lambda node: node.age)]
    nodes += [Node(Op(Kind.OUTPUT, node.op.channels), (node,)) for node in outputs]
    index = {node: number for number, node in enumerate(nodes)}
    ops = [
        replace(
            node.op,
            inputs=tuple(index[source] for source in node.inputs),
            addends=tuple(index[source] for source in node.addends),
            bias_rows=len(node.bias),
        )
        for node in nodes
    ]
    parts = [part.astype(np.float32).ravel() for node in nodes for part in _packed(node)]
    weights = np.concatenate([np.zeros(0), *parts], out=aligned(sum(map(len, parts))))
    weights[np.abs(weights) < _TINY] = 0
    return Program(ops, weights)


def best_points(taps: int, rate: int) -> int:
    """The points of a convolution's Winograd tiles, or zero if it should be plain.

    More points take fewer products for each output, but the weights grow with them, and each
    adds about 4 dB of rounding. At the frame rate a pass has few steps, so the weights count most.
    """
    rows_per_tile = 5 if rate == 1 else 7
    points = min(2 * math.ceil((taps + rows_per_tile - 1) / 2), MAX_POINTS)
    return points if 1 < taps < points - 1 else 0


def _packed(node: Node) -> list[Array]:
    """The weights and the biases, as the C code reads them."""
    op, weight, bias = node.op, node.weight, node.bias
    match op.kind:
        case Kind.CONV:
            weight, bias = _in_columns(op, weight.T), _in_columns(op, bias)
            weight = _pad(weight, axis=1)
            if not op.points:
                return [_in_panels(weight.reshape(1, -1, op.columns)), bias]
            at_points = np.tensordot(_powers(op.points, op.taps), weight, 1)
            return [*_transforms(op), _in_panels(at_points), bias]
        case Kind.DEPTHWISE | Kind.MIXDOWN:
            return [_pad(weight.T), _pad(bias)]
        case Kind.NORM:
            return [_pad(weight), _pad(np.full(op.channels, 1 / op.channels)), _pad(bias)]
        case Kind.INSTANCE_NORM:
            heights = np.divide(1, weight, out=np.zeros(op.channels), where=abs(weight) > _TINY)
            return [_pad(weight / np.pi), _pad(heights)]
        case Kind.ATTENTION:
            return [weight]
    return []


def _pad(values: Array, axis: int = -1) -> Array:
    widths = [(0, 0)] * values.ndim
    widths[axis] = 0, padded(values.shape[axis]) - values.shape[axis]
    return np.pad(values, widths)


def _in_columns(op: Op, values: Array) -> Array:
    """Pad the last axis, of output channels. A gate's halves alternate, a panel at a time."""
    leading = values.shape[:-1]
    values = _pad(values.reshape(*leading, -1, op.channels))
    if op.activation == Activation.GATE:
        values = values.reshape(*leading, 2, -1, PANEL).swapaxes(-2, -3)
    return values.reshape(*leading, op.columns)


def _in_panels(weight: Array) -> Array:
    """From [points, depth, columns] to [groups, points, 2, depth, PANEL]."""
    points, depth, _ = weight.shape
    return weight.reshape(points, depth, -1, GROUP // PANEL, PANEL).transpose(2, 0, 3, 1, 4)


def _transforms(op: Op) -> list[Array]:
    """The matrices into and out of a tile, for the first point of each pair."""
    spreading = np.linalg.inv(_powers(op.points, op.points)).T[::2]
    collecting = _powers(op.points, op.points - op.taps + 1)[::2].T
    room = MAX_POINTS**2 // 2
    return [np.pad(matrix.ravel(), (0, room - matrix.size)) for matrix in (spreading, collecting)]


def _powers(points: int, terms: int) -> Array:
    """The matrix that evaluates a polynomial of so many terms at each point.

    The points are evenly spaced directions (cos, sin), which keeps the rounding small. They come
    in pairs of opposite angles.
    """
    pairs = (np.arange(points // 2) + 0.5) * np.pi / points
    angles = np.stack([pairs, -pairs], axis=1).reshape(-1, 1)
    degrees = np.arange(terms)
    powers: Array = np.sin(angles) ** degrees * np.cos(angles) ** (terms - 1 - degrees)
    return powers
