"""Runs the exported graphs on ONNX Runtime. Arrays here are [time, channels], for one segment."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray

WIDE_SLOTS = 2

Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class StreamLayout:
    rate: int
    """Steps out for each frame in."""
    lookahead: int
    """How many frames the output trails the input by. A first chunk must be longer."""
    paddings: tuple[tuple[int, int], ...]
    """The steps and channels of the zeros that each tail starts as."""
    flops_per_frame: int


@dataclass(frozen=True, slots=True)
class Layout:
    symbols: int
    speakers: int
    flow: StreamLayout
    decoder: StreamLayout

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        flow, decoder = StreamLayout(**fields["flow"]), StreamLayout(**fields["decoder"])
        return cls(fields["symbols"], fields["speakers"], flow, decoder)


@dataclass(frozen=True, slots=True)
class Prior:
    """What the encoder says about each token."""

    mean: Floats
    deviation: Floats
    durations: Floats
    """In frames, not yet rounded."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.mean for part in parts]),
            np.concatenate([part.deviation for part in parts]),
            np.concatenate([part.durations for part in parts]),
        )


class _Thread(threading.local):
    is_wide = False


_this_thread = _Thread()


@contextmanager
def widened() -> Iterator[None]:
    """Graphs that this thread runs meanwhile get the help of another."""
    _this_thread.is_wide = True
    try:
        yield
    finally:
        _this_thread.is_wide = False


class _Graph:
    """A session's threads are fixed when it is made, so there is one for each width."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._narrow = _open(path, threads=1)

    @cached_property
    def _wide(self) -> onnxruntime.InferenceSession:
        return _open(self._path, WIDE_SLOTS)

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[Floats]:
        session = self._wide if _this_thread.is_wide else self._narrow
        outputs: list[Floats] = session.run(None, inputs)
        return outputs


class Stream:
    """One segment's way through the flow or the decoder."""

    def __init__(self, graph: _Graph, layout: StreamLayout, speaker: int) -> None:
        self._graph = graph
        self._speaker = np.array([speaker])
        self._tails = {
            f"tail_{index}": np.zeros((1, *shape), np.float32)
            for index, shape in enumerate(layout.paddings)
        }

    def push(self, frames: Floats, *, is_last: bool) -> Floats:
        inputs = {"x": frames[None], "speaker": self._speaker, "is_last": np.array(int(is_last))}
        output, *tails = self._graph.run(inputs | self._tails)
        self._tails = dict(zip(self._tails, tails, strict=True))
        steps: Floats = output[0]
        return steps


class Graphs:
    """One voice's sessions. They hold no state, so every slot shares them."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self.layout = layout
        self._encoder = _Graph(folder / "encoder.onnx")
        self._flow = _Graph(folder / "flow.onnx")
        self._decoder = _Graph(folder / "decoder.onnx")

    def encode(self, ids: Integers, noise: Floats, speaker: int) -> Prior:
        inputs: dict[str, NDArray[Any]] = {
            "ids": ids[None],
            "noise": noise[None],
            "speaker": np.array([speaker]),
        }
        return Prior(*(output[0] for output in self._encoder.run(inputs)))

    def flow(self, speaker: int) -> Stream:
        return Stream(self._flow, self.layout.flow, speaker)

    def decoder(self, speaker: int) -> Stream:
        return Stream(self._decoder, self.layout.decoder, speaker)


def _open(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # One of these is the slot's own. Any other spins between operators, but not between passes.
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.inter_op_num_threads = 1
    # Memory plans are kept for each shape seen, and segments come in every length.
    options.enable_mem_pattern = False
    # The default order cuts the tails last, and so keeps every window alive for the whole pass.
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
