"""Perth's networks, in NumPy, from the checkpoint in its wheel.

They read levels: the lowest bins of a spectrogram in scaled decibels, as [frames, bins].
"""

import math
import pickle
from collections import OrderedDict
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.extras import require_extra
from tts_service.errors import SetupError

SAMPLE_RATE = 32_000
WINDOW, HOP = 2048, 320
BIN_HZ = SAMPLE_RATE / WINDOW
BINS = 128
"""The mark lies in these, which reach 2 kHz."""
FLOOR_DB, RANGE_DB = -180, 195
"""A level is 0 at the floor, and 1 this much above it."""

_CHECKPOINT = "perth_net/pretrained/implicit/perth_net_250000.pth.tar"
_LAYERS = 7
_LEAK = 0.01


@dataclass(frozen=True, slots=True)
class Network:
    """Convolutions over time that keep the length, with a leaky ReLU between each two."""

    layers: tuple[tuple[Floats, Floats], ...]
    """Each has a weight of [taps, inputs, outputs], and a bias."""

    def __call__(self, levels: Floats) -> Floats:
        x = levels
        for index, (weight, bias) in enumerate(self.layers):
            reach = len(weight) // 2
            window = np.pad(np.maximum(x, _LEAK * x) if index else x, ((reach, reach), (0, 0)))
            x = sum((window[at : at + len(x)] @ tap for at, tap in enumerate(weight)), bias)
        return x


def require_perth() -> None:
    require_extra("watermark", "perth")


def read_networks(*names: str) -> list[Network]:
    """Each is named as in the checkpoint."""
    require_perth()
    package = find_spec("perth")
    path = Path(package.origin if package and package.origin else "").parent / _CHECKPOINT
    try:
        with ZipFile(path) as archive:
            tensors = _Checkpoint(archive).load()["model"]
    except (OSError, BadZipFile) as error:
        raise SetupError(
            f"Cannot read the watermark's weights in {path}. Reinstall resemble-perth."
        ) from error

    def layer(name: str) -> tuple[Floats, Floats]:
        return np.ascontiguousarray(tensors[f"{name}.weight"].T), tensors[f"{name}.bias"]

    return [Network(tuple(layer(f"{name}.{i}.conv") for i in range(_LAYERS))) for name in names]


class _Checkpoint(pickle.Unpickler):
    """Reads contiguous floats as `torch.save` wrote them. Importing torch would take seconds."""

    def __init__(self, archive: ZipFile) -> None:
        super().__init__(archive.open("archive/data.pkl"))
        self._archive = archive

    def find_class(self, _module: str, name: str) -> Any:
        known = {"OrderedDict": OrderedDict, "FloatStorage": "<f4", "_rebuild_tensor_v2": _tensor}
        return known[name]

    def persistent_load(self, storage: Any) -> Any:
        _, dtype, key, *_ = storage
        return np.frombuffer(self._archive.read(f"archive/data/{key}"), dtype)


def _tensor(storage: Floats, offset: int, shape: tuple[int, ...], *_: object) -> Floats:
    return storage[offset : offset + math.prod(shape)].reshape(shape)
