"""Runs the ONNX file's own graph on ONNX Runtime, a few layers at a time.

Its text and prosody stages need a whole segment, so they are cut in depth. Other turns then run in
between, and a cancelled one soon stops. With `--runtime onnx`, the rest is cut in the same way.
"""

from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from tts_service.engines.common.arrays import Floats, Integers
from tts_service.engines.kokoro.conditioning import Prosody
from tts_service.engines.kokoro.partition import cut
from tts_service.errors import SetupError

Tensors: TypeAlias = dict[str, NDArray[Any]]

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
_CUDA_SETTINGS = {
    # By default cuDNN times every algorithm for each new shape, and every clause is a new shape.
    "cudnn_conv_algo_search": "HEURISTIC",
    # With ten-bit inputs, a duration could round the other way and move all that follows.
    "use_tf32": "0",
}
DURATIONS = "/encoder/Clip_output_0"
"""Of each token, in pairs of frames."""
PITCH = "/encoder/Reshape_output_0"
ENERGY = "/encoder/Reshape_1_output_0"
TEXT = "/encoder/MatMul_1_output_0"
LATENTS = "/decoder/decoder/decode.3/Div_4_output_0"
WAVEFORM = "waveform"

_ALBERT = "/encoder/bert/encoder/albert_layer_groups.0/albert_layers.0/full_layer_layer_norm_{}"
TOKEN_GOALS = (*(f"{_ALBERT.format(n)}/LayerNormalization_output_0" for n in (4, 9)), DURATIONS)
"""What each of the stages gives whose cost grows with the tokens."""
PROSODY_GOALS = (*TOKEN_GOALS, TEXT, PITCH, ENERGY)
_GENERATOR_BLOCKS = (
    *("noise_res.0", "resblocks.0", "resblocks.1", "resblocks.2"),
    *("noise_res.1", "resblocks.3", "resblocks.4", "resblocks.5"),
)
ALL_GOALS = (
    *PROSODY_GOALS,
    LATENTS,
    *(
        f"/decoder/decoder/generator/{block}/{residual}_output_0"
        for block in _GENERATOR_BLOCKS
        for residual in ("Add_2", "Add_5", "Add_8")
    ),
    WAVEFORM,
)


class Graphs:
    """A session for each goal. They hold no state, so every slot shares them."""

    def __init__(
        self, path: Path, goals: tuple[str, ...], provider: str = CPU, threads: int = 1
    ) -> None:
        self._sessions = [_open(stage, provider, threads) for stage in cut(_read(path), goals)]
        self._inputs = [[each.name for each in s.get_inputs()] for s in self._sessions]
        self._outputs = [[each.name for each in s.get_outputs()] for s in self._sessions]
        self.stages = len(goals)
        results = {"style", DURATIONS, TEXT, PITCH, ENERGY, WAVEFORM}
        self._kept = [results.union(*self._inputs[stage + 1 :]) for stage in range(self.stages)]

    def run(self, stage: int, tensors: Tensors) -> Tensors:
        """From the model's inputs, or what the stage before left, to what is still needed."""
        made = self._sessions[stage].run(None, {n: tensors[n] for n in self._inputs[stage]})
        tensors = tensors | dict(zip(self._outputs[stage], made, strict=True))
        return {name: tensor for name, tensor in tensors.items() if name in self._kept[stage]}


def model_inputs(ids: Integers, style: Floats, speed: float) -> Tensors:
    return {
        "input_ids": np.pad(ids, 1)[np.newaxis],
        "style": style[np.newaxis],
        "speed": np.array([speed], np.float32),
    }


def prosody_in(tensors: Tensors) -> Prosody:
    """From what the last of the prosody stages left."""
    timbre, _ = np.split(tensors["style"][0], 2)
    durations = 2 * tensors[DURATIONS].ravel().astype(np.int64)
    return Prosody(timbre, durations, tensors[TEXT][0].T, tensors[PITCH][0], tensors[ENERGY][0])


def _read(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, load_external_data=False)
    except DecodeError as error:
        raise SetupError(f"{path} is damaged, or is not an ONNX model.") from error
    made = {name for node in model.graph.node for name in node.output}
    if missing := next((goal for goal in ALL_GOALS if goal not in made), None):
        raise SetupError(f"{path} is not onnx-community's Kokoro v1.0: it has no {missing}.")
    return model


def _open(stage: onnx.ModelProto, provider: str, threads: int) -> onnxruntime.InferenceSession:
    _register_arena()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    options.add_session_config_entry("session.use_env_allocators", "1")
    settings = _CUDA_SETTINGS if provider == CUDA else {}
    return onnxruntime.InferenceSession(stage.SerializeToString(), options, [(provider, settings)])


@cache
def _register_arena() -> None:
    """One for all stages. With one each, each would keep its own peak; with none, it is slower."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, None)
