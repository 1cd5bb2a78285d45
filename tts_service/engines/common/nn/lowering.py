"""Turns torch modules into the operations of the native kernels, by running them on symbols.

A module's own `forward` runs, with a `Symbol` in place of each tensor. The layers in `RULES` add
an operation to the graph. Arithmetic between them is fused into the operation that came last, or
else into an identity convolution, so that anything which can be written here is computed rightly.

The kernels number steps from the start of the stream and carry the tails themselves. So a window,
and cutting the same number of steps from both its ends, change nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tts_service.engines.common.nn import layers
from tts_service.kernels.graph import Array, Node, best_points
from tts_service.kernels.ops import HAS_EPILOGUE, MAX_ADDENDS, Activation, Kind, Op

Rule: TypeAlias = Callable[..., Any]
"""Stands in for a layer's `forward`. It takes the layer, and then the same arguments."""


@dataclass(frozen=True, slots=True)
class Symbol:
    """A [batch, time, channels] tensor that will be computed: a leaky ReLU of a node's output."""

    source: Node
    slope: float = 1.0

    @classmethod
    def input(cls, channels: int, rate: int = 1, surplus: int = 0) -> "Symbol":
        return cls(Node(Op(Kind.INPUT, channels, upsample=rate, surplus=surplus)))

    @property
    def channels(self) -> int:
        return self.source.op.channels

    @property
    def node(self) -> Node:
        """A node whose output is this tensor, with the leaky ReLU applied."""
        return self.source if self.slope == 1 else self._copied()

    def convolved(
        self, weight: Array, bias: Array, kind: Kind = Kind.CONV, **fields: Any
    ) -> "Symbol":
        taps = weight.shape[-1]
        points = best_points(taps, self.source.rate) if kind == Kind.CONV else 0
        op = Op(kind, len(bias), input_slope=self.slope, taps=taps, points=points, **fields)
        return Symbol(Node(op, (self.source,), weight=weight, bias=bias[None]))

    def projected(self, matrix: Array) -> "Symbol":
        """`matrix` is [outputs, inputs]."""
        return self.convolved(matrix[:, :, None], np.zeros(len(matrix)))

    def changed(self, **fields: Any) -> "Symbol":
        """With other fields in an operation that nothing has been fused into yet."""
        node = self._fusable()
        return Symbol(replace(node, op=replace(node.op, **fields)))

    def biased(self, table: Array) -> "Symbol":
        """`table` is [rows, channels]."""
        node = self._fusable(may_have_addends=True)
        return Symbol(replace(node, bias=node.bias + table))

    def __add__(self, other: "Symbol | Tensor") -> "Symbol":
        if isinstance(other, Tensor):
            return self.biased(other.numpy().reshape(1, -1))
        addend, host = sorted([self.node, other.node], key=lambda node: node.age)
        op = host.op
        is_full = len(host.addends) == MAX_ADDENDS or op.scale != 1 or op.upsample > 1
        if is_full or op.kind not in HAS_EPILOGUE:
            host = Symbol(host)._copied()
        return Symbol(replace(host, addends=(*host.addends, addend)))

    def __sub__(self, other: "Symbol | Tensor") -> "Symbol":
        return self + other * -1

    def __mul__(self, factor: float | Tensor) -> "Symbol":
        node = self.node if self.node.op.kind in HAS_EPILOGUE else self._copied()
        factor = float(factor)
        if _is_linear(node) and not node.addends:
            return Symbol(replace(node, weight=node.weight * factor, bias=node.bias * factor))
        return Symbol(replace(node, op=replace(node.op, scale=node.op.scale * factor)))

    def __getitem__(self, index: tuple[slice, ...]) -> "Symbol":
        _, steps, channels = (*index, slice(None))[:3]
        if (steps.start or 0) != -(steps.stop or 0):
            raise ValueError("only the middle of a window can be taken")
        return self if channels == slice(None) else self.projected(np.eye(self.channels)[channels])

    def split(self, sizes: Sequence[int], dim: int) -> list["Symbol"]:
        return [self[:, :, start:end] for start, end in pairwise(accumulate(sizes, initial=0))]

    def squeeze(self, dim: int) -> "Symbol":
        return self

    def exp(self) -> "Symbol":
        return self.changed(activation=Activation.EXP)

    @classmethod
    def __torch_function__(cls, function: Any, _types: Any, args: Any, kwargs: Any = None) -> Any:
        if function not in _FUNCTIONS:
            raise ValueError(f"the native kernels cannot compute {function.__name__}")
        return _FUNCTIONS[function](*args, **(kwargs or {}))

    def _copied(self) -> Node:
        return self.projected(np.eye(self.channels)).source

    def _fusable(self, may_have_addends: bool = False) -> Node:
        node = self.node
        return (
            node if _is_linear(node) and (may_have_addends or not node.addends) else self._copied()
        )


def _is_linear(node: Node) -> bool:
    """Whether its output is a weighted sum, a bias and its addends, and nothing more."""
    op = node.op
    is_plain = (op.activation, op.slope, op.scale, op.upsample) == (Activation.LEAKY_RELU, 1, 1, 1)
    return op.kind in HAS_EPILOGUE and is_plain


def _concatenate(parts: Sequence[Symbol], dim: int) -> Symbol:
    edges = list(accumulate((part.channels for part in parts), initial=0))
    places = (np.eye(edges[-1])[:, start:end] for start, end in pairwise(edges))
    return reduce(Symbol.__add__, map(Symbol.projected, parts, places))


_FUNCTIONS: Mapping[Any, Rule] = {
    torch.add: Symbol.__add__,
    torch.cat: _concatenate,
    torch.exp: Symbol.exp,
    functional.leaky_relu: lambda x, negative_slope, inplace: Symbol(x.node, negative_slope),
}


def _conv(layer: layers.Conv, x: Symbol) -> Symbol:
    weight, bias = layer.weight.numpy()[:, :, 0], layer.bias.numpy()
    if layer.groups == 1:
        y = x.convolved(weight, bias, dilation=layer.dilation)
    elif layer.groups == layer.channels == x.channels:
        y = x.convolved(weight[:, 0], bias, Kind.DEPTHWISE, dilation=layer.dilation)
    else:
        raise ValueError(f"the native kernels have no convolution in {layer.groups} groups")
    activated: Symbol = layer.activation(y)
    return activated


def _norm(layer: layers.Norm, x: Symbol) -> Symbol:
    gains, shifts = layer.scale.numpy(), layer.shift.numpy()
    return Symbol(Node(Op(Kind.NORM, x.channels), (x.node,), weight=gains, bias=shifts[None]))


def _adaptive_norm(layer: layers.AdaptiveNorm, x: Symbol, _conditions: None) -> Symbol:
    op = Op(Kind.INSTANCE_NORM, layer.channels, first_condition=layer.first)
    alphas = np.zeros(layer.channels) if layer.alphas is None else layer.alphas.numpy()
    return Symbol(Node(op, (x.node,), weight=alphas))


def _depthwise_upsample(layer: layers.DepthwiseUpsample, x: Symbol) -> Symbol:
    channels, rate, taps = layer.weight.shape
    op = Op(Kind.DEPTHWISE, channels, input_slope=x.slope, taps=taps, upsample=rate)
    weight, bias = layer.weight.flatten(1).numpy(), layer.bias.numpy()
    return Symbol(Node(op, (x.source,), weight=weight, bias=bias[None]))


RULES: Mapping[type[nn.Module], Rule] = {
    layers.AdaptiveNorm: _adaptive_norm,
    layers.DepthwiseUpsample: _depthwise_upsample,
    layers.ReflectStart: lambda _, x, _carry, **_how: Symbol(
        Node(Op(Kind.REFLECT, x.channels, taps=3, surplus=1), (x.node,))
    ),
    layers.Conv: _conv,
    layers.Linear: lambda layer, x: x.convolved(
        layer.weight.T[..., None].numpy(), layer.bias.numpy()
    ),
    layers.Norm: _norm,
    layers.SpeakerBias: lambda layer, x, _speaker: x.biased(layer.table[:, 0].numpy()),
    layers.GatedTanh: lambda _, x: x.changed(activation=Activation.GATE, channels=x.channels // 2),
    layers.Interleave: lambda layer, x: x.changed(upsample=layer.rate, channels=layer.channels),
    nn.GELU: lambda _, x: x.changed(activation=Activation.GELU),
    nn.LeakyReLU: lambda layer, x: x.changed(slope=layer.negative_slope),
    nn.ReLU: lambda _, x: x.changed(slope=0.0),
}


class SymbolicCarry:
    def window(self, x: Symbol, reach: int) -> Symbol:
        return x


def symbolic(module: nn.Module, own_rules: Mapping[type[nn.Module], Rule]) -> Any:
    """A copy of `module` that takes and gives symbols. `own_rules` adds to `RULES`."""
    rules, copy = {**RULES, **own_rules}, deepcopy(module)
    for layer in copy.modules():
        if rule := rules.get(type(layer)):
            layer.forward = partial(rule, layer)
    return copy
