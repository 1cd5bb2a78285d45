"""Finds the trained weights in an ONNX file that torch exported.

Node names differ from one exporter to the next, and weights that were computed at export are
anonymous. But a layer's bias, or else its weight, always keeps the name that it had in training.
"""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from torch import Tensor

from tts_service.engines.common.nn.layers import Kernel


class Weights:
    """Raises ValueError, with a reason that follows the file's name, for what it cannot find."""

    def __init__(self, path: Path) -> None:
        graph = onnx.load(path, format="protobuf").graph
        self._nodes = graph.node
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {output: node for node in graph.node for output in node.output}
        self._convs = {
            name.rpartition(".")[0]: node
            for node in graph.node
            if node.op_type in ("Conv", "ConvTranspose")
            for name in node.input[1:]
            if name.endswith((".weight", ".bias"))
        }

    def has(self, layer: str) -> bool:
        return layer in self._convs

    def indexes(self, pattern: str, start: int = 0, step: int = 1) -> list[int]:
        """The numbers that, put in `pattern`, name a convolution."""
        found = list(takewhile(lambda index: self.has(pattern.format(index)), count(start, step)))
        if not found:
            raise ValueError(f"it has no layer {pattern.format(start)}")
        return found

    def tensor(self, name: str) -> Tensor:
        return torch.from_numpy(self._value(name).astype(np.float32))

    def kernel(self, layer: str) -> Kernel:
        if not self.has(layer):
            raise ValueError(f"it has no layer {layer}")
        _, weight_name, *bias_name = self._convs[layer].input
        weight = self.tensor(weight_name)
        bias = self.tensor(bias_name[0]) if bias_name else torch.zeros(len(weight))
        return Kernel(weight, bias, self.setting(layer, "dilations"), self.setting(layer, "group"))

    def constant_input(self, layer: str) -> Tensor:
        """What a convolution is given, if no input of the graph changes that."""
        return self.tensor(self._convs[layer].input[0])

    def operand(self, node_name: str) -> Tensor:
        """The weight of a layer that has no named one, by its node."""
        for node in self._nodes:
            if node.name == node_name:
                return self.tensor(node.input[1])
        raise ValueError(f"it has no layer {node_name}")

    def setting(self, layer: str, name: str) -> int:
        """A convolution's stride, dilation or number of groups."""
        for attribute in self._convs[layer].attribute:
            if attribute.name == name:
                return int(attribute.ints[0] if attribute.ints else attribute.i)
        return 1

    def table(self, indexed_by: str) -> Tensor | None:
        """The embedding in which an input of the graph is looked up."""
        if indexed_by in self._stored or indexed_by in self._makers:
            return None
        for node in self._readers(indexed_by, "Gather"):
            if node.input[1] == indexed_by:
                return self.tensor(node.input[0])
        return None

    def factor_after(self, subtracted: str) -> Tensor:
        """The `k` of `(x - subtracted) * k`, however much of it the exporter worked out."""
        for difference in self._readers(subtracted, "Sub"):
            for product in self._readers(difference.output[0], "Mul"):
                (factor,) = set(product.input) - set(difference.output)
                return self.tensor(factor)
        raise ValueError(f"it has no weight {subtracted}")

    def _readers(self, name: str, operator: str) -> Iterator[onnx.NodeProto]:
        return (node for node in self._nodes if node.op_type == operator and name in node.input)

    def _value(self, name: str) -> NDArray[Any]:
        if name in self._stored:
            return numpy_helper.to_array(self._stored[name])
        if name not in self._makers:
            raise ValueError(f"it has no weight {name}")
        # Equal weights are stored once behind Identity nodes, and some are left as formulas.
        node = self._makers[name]
        inputs = {source: self._value(source) for source in node.input if source}
        (value,) = ReferenceEvaluator(node).run([name], inputs)
        return np.asarray(value)
