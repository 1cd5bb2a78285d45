"""Runs Kokoro's graph on ONNX Runtime, a few layers at a time.

Its instance norms average over the whole clause, so it cannot be cut in time as VITS is. It is cut
in depth instead. The audio comes no sooner, but the longest stage is about a fifteenth of the
clause's cost, so other turns run in between and a cancelled one soon stops.
"""

from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from tts_service.engines.kokoro.partition import cut
from tts_service.errors import SetupError

Tensors: TypeAlias = dict[str, NDArray[Any]]

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
SAMPLE_RATE = 24_000
FRAME = 600
"""Samples."""
DURATIONS = "/encoder/Clip_output_0"
"""The frames of each token. The first stage gives them."""
WAVEFORM = "waveform"

_VOCODER_BLOCKS = (
    *("noise_res.0", "resblocks.0", "resblocks.1", "resblocks.2"),
    *("noise_res.1", "resblocks.3", "resblocks.4", "resblocks.5"),
)
GOALS = (
    DURATIONS,
    "/decoder/decoder/decode.3/Div_4_output_0",
    *(
        f"/decoder/decoder/generator/{block}/{residual}_output_0"
        for block in _VOCODER_BLOCKS
        for residual in ("Add_2", "Add_5", "Add_8")
    ),
    WAVEFORM,
)


class Graphs:
    """The stages' sessions. They hold no state, so every slot shares them."""

    def __init__(self, path: Path, provider: str) -> None:
        # An accelerator needs moments for a clause, and would spend longer copying between stages.
        goals = GOALS if provider == CPU else (DURATIONS, WAVEFORM)
        self._sessions = [_open(stage, provider) for stage in cut(_read(path), goals)]
        self._inputs = [[each.name for each in s.get_inputs()] for s in self._sessions]
        self._outputs = [[each.name for each in s.get_outputs()] for s in self._sessions]
        # ONNX Runtime falls back to the CPU, without an error, if CUDA's libraries do not load.
        self.device = "cuda" if CUDA in self._sessions[0].get_providers() else "cpu"
        self.stages = len(goals)
        self._kept = [
            {DURATIONS, WAVEFORM}.union(*self._inputs[stage + 1 :]) for stage in range(self.stages)
        ]

    def run(self, stage: int, tensors: Tensors) -> Tensors:
        """From the model's inputs, or what the stage before left, to what is still needed."""
        made = self._sessions[stage].run(None, {n: tensors[n] for n in self._inputs[stage]})
        tensors = tensors | dict(zip(self._outputs[stage], made, strict=True))
        return {name: tensor for name, tensor in tensors.items() if name in self._kept[stage]}


def _read(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, load_external_data=False)
    except DecodeError as error:
        raise SetupError(f"{path} is damaged, or is not an ONNX model.") from error
    made = {name for node in model.graph.node for name in node.output}
    if missing := next((goal for goal in GOALS if goal not in made), None):
        raise SetupError(f"{path} is not onnx-community's Kokoro v1.0: it has no {missing}.")
    return model


def _open(stage: onnx.ModelProto, provider: str) -> onnxruntime.InferenceSession:
    _register_arena()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    options.add_session_config_entry("session.use_env_allocators", "1")
    # By default cuDNN times every algorithm for each new shape, and every clause is a new shape.
    settings = {"cudnn_conv_algo_search": "HEURISTIC"} if provider == CUDA else {}
    return onnxruntime.InferenceSession(stage.SerializeToString(), options, [(provider, settings)])


@cache
def _register_arena() -> None:
    """One for all stages. With one each, each would keep its own peak; with none, it is slower."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, None)
