"""Runs the exported graphs on ONNX Runtime. Arrays here are [time, channels], for one segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray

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


class Stream:
    """One segment's way through the flow or the decoder."""

    def __init__(
        self, session: onnxruntime.InferenceSession, layout: StreamLayout, speaker: int
    ) -> None:
        self._session = session
        self._speaker = np.array([speaker])
        self._tails = {
            f"tail_{index}": np.zeros((1, *shape), np.float32)
            for index, shape in enumerate(layout.paddings)
        }

    def push(self, frames: Floats, *, is_last: bool) -> Floats:
        inputs = {"x": frames[None], "speaker": self._speaker, "is_last": np.array(int(is_last))}
        output, *tails = self._session.run(None, inputs | self._tails)
        self._tails = dict(zip(self._tails, tails, strict=True))
        steps: Floats = output[0]
        return steps


class Graphs:
    """One voice's sessions. They hold no state, so every slot shares them."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self.layout = layout
        self._encoder = _open(folder / "encoder.onnx")
        self._flow = _open(folder / "flow.onnx")
        self._decoder = _open(folder / "decoder.onnx")

    def encode(self, ids: Integers, noise: Floats, speaker: int) -> Prior:
        inputs = {"ids": ids[None], "noise": noise[None], "speaker": np.array([speaker])}
        return Prior(*(output[0] for output in self._encoder.run(None, inputs)))

    def flow(self, speaker: int) -> Stream:
        return Stream(self._flow, self.layout.flow, speaker)

    def decoder(self, speaker: int) -> Stream:
        return Stream(self._decoder, self.layout.decoder, speaker)


def _open(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # A pass runs on the thread of the slot that calls it: there is no pool to spin or wait on.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    # Memory plans are kept for each shape seen, and segments come in every length.
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
