"""The trained weights in a safetensors file, by the names that transformers gives them."""

from itertools import count, takewhile
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from tts_service.engines.common.nn.layers import Kernel, Norm

_WEIGHT_NORMS = (
    ("weight_g", "weight_v"),
    ("parametrizations.weight.original0", "parametrizations.weight.original1"),
)
"""The length and the direction of a weight, as older and newer releases of torch name them."""


class Weights:
    """Raises ValueError, with a reason that follows the file's name, for what it cannot find."""

    def __init__(self, path: Path) -> None:
        try:
            self._tensors = load_file(path)
        except SafetensorError as error:
            raise ValueError(f"{path.name} is cut short, damaged or not safetensors") from error

    def members(self, group: str, start: int = 0) -> list[str]:
        """The names of the layers in a numbered list."""

        def exists(member: str) -> bool:
            return any(name.startswith(f"{member}.") for name in self._tensors)

        members = list(takewhile(exists, (f"{group}.{index}" for index in count())))
        if not members:
            raise ValueError(f"it has no layer {group}.0")
        return members[start:]

    def tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise ValueError(f"it has no weight {name}")
        return self._tensors[name].float()

    def kernel(self, layer: str, dilation: int = 1, groups: int = 1) -> Kernel:
        """Of a convolution, or of a linear layer as a convolution with one tap."""
        weight = torch.atleast_3d(self._weight(layer))  # type: ignore[no-untyped-call]
        bias = self._tensors.get(f"{layer}.bias", torch.zeros(len(weight)))
        return Kernel(weight, bias.float(), dilation, groups)

    def norm(self, layer: str) -> Norm:
        return Norm(self.tensor(f"{layer}.weight"), self.tensor(f"{layer}.bias"))

    def _weight(self, layer: str) -> Tensor:
        for parts in _WEIGHT_NORMS:
            if f"{layer}.{parts[0]}" in self._tensors:
                length, direction = (self.tensor(f"{layer}.{part}") for part in parts)
                return length * direction / direction.square().sum((1, 2), keepdim=True).sqrt()
        return self.tensor(f"{layer}.weight")
