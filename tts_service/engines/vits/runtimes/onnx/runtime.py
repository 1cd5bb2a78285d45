"""Runs the exported graphs on ONNX Runtime."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tts_service.engines.common.arrays import Floats
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.runtimes.chunked import ChunkedRuntime, StageShape
from tts_service.engines.vits.segment import EncoderInput, Prior

if TYPE_CHECKING:
    from tts_service.engines.vits.network import Vits

FLOPS_PER_ITEM = 3_900_000_000
MIN_STRIDE = 10


def prepare(network: "Vits", folder: Path) -> "OnnxRuntime":
    from tts_service.engines.vits.runtimes.onnx.export import export_graphs

    export_graphs(network, folder)
    return OnnxRuntime(folder)


def load(checkpoint: Checkpoint, folder: Path, device: str) -> "OnnxRuntime":
    return OnnxRuntime(folder)


class _Graph:
    """A session's thread count is fixed when it is made, so there is one for each count."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sessions = {1: _open(path, threads=1)}

    def run(self, inputs: Mapping[str, NDArray[Any]], threads: int) -> list[Floats]:
        if threads not in self._sessions:
            self._sessions[threads] = _open(self._path, threads)
        outputs: list[Floats] = self._sessions[threads].run(None, inputs)
        return outputs


class _StreamingGraph(_Graph):
    """The flow or the decoder, with its tails as inputs and outputs."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        layout = json.loads(path.with_suffix(".json").read_bytes())
        self.shape = StageShape(**layout["shape"])
        self.paddings: list[list[int]] = layout["paddings"]
        """The steps and channels of the zeros that each tail starts as."""


class _GraphState:
    def __init__(self, graph: _StreamingGraph, speaker: int) -> None:
        self._graph = graph
        self._speaker = np.array([speaker])
        self._tails = {
            f"tail_{index}": np.zeros((1, *shape), np.float32)
            for index, shape in enumerate(graph.paddings)
        }

    def push(self, frames: Floats, *, is_last: bool, threads: int) -> Floats:
        inputs = {"x": frames[None], "speaker": self._speaker, "is_last": np.array(int(is_last))}
        output, *tails = self._graph.run(inputs | self._tails, threads)
        self._tails = dict(zip(self._tails, tails, strict=True))
        steps: Floats = output[0]
        return steps


class OnnxRuntime(ChunkedRuntime):
    def __init__(self, folder: Path) -> None:
        self._encoder = _Graph(folder / "encoder.onnx")
        self._flow = _StreamingGraph(folder / "flow.onnx")
        self._decoder = _StreamingGraph(folder / "decoder.onnx")
        super().__init__(self._flow.shape, self._decoder.shape, FLOPS_PER_ITEM, MIN_STRIDE)

    def encode_one(self, encoder_input: EncoderInput, threads: int) -> Prior:
        inputs: dict[str, NDArray[Any]] = {
            "ids": encoder_input.ids[None],
            "noise": encoder_input.noise[None],
            "speaker": np.array([encoder_input.speaker]),
        }
        return Prior(*(output[0] for output in self._encoder.run(inputs, threads)))

    def new_states(self, speaker: int) -> tuple[_GraphState, _GraphState]:
        return _GraphState(self._flow, speaker), _GraphState(self._decoder, speaker)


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
