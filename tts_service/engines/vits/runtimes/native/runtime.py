"""Runs the exported programs on the native kernels."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tts_service.engines.common.arrays import Floats
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.runtimes.chunked import ChunkedRuntime, StageShape
from tts_service.engines.vits.segment import EncoderInput, Prior
from tts_service.kernels.program import Program, ProgramState

if TYPE_CHECKING:
    from tts_service.engines.vits.network import Vits

FLOPS_PER_ITEM = 1_400_000_000
MIN_STRIDE = 24
"""Frames. With fewer, a high voice would spend a fifth of each pass fetching weights."""


def prepare(network: "Vits", folder: Path) -> "NativeRuntime":
    from tts_service.engines.vits.runtimes.native.export import export_programs

    export_programs(network, folder)
    return NativeRuntime(folder)


def load(checkpoint: Checkpoint, folder: Path, device: str) -> "NativeRuntime":
    return NativeRuntime(folder)


class _State:
    def __init__(self, program: Program, speaker: int) -> None:
        self._state = ProgramState(program, bias_row=speaker)

    def push(self, frames: Floats, *, is_last: bool, threads: int) -> Floats:
        (output,) = self._state.push(frames, is_last=is_last, threads=threads)
        return output


class NativeRuntime(ChunkedRuntime):
    def __init__(self, folder: Path) -> None:
        self._embedding: Floats = np.load(folder / "embedding.npy")
        self.encoder = Program.load(folder / "encoder.program")
        self.flow = Program.load(folder / "flow.program")
        self.decoder = Program.load(folder / "decoder.program")
        super().__init__(_shape(self.flow), _shape(self.decoder), FLOPS_PER_ITEM, MIN_STRIDE)

    def encode_one(self, encoder_input: EncoderInput, threads: int) -> Prior:
        tokens, speaker = self._embedding[encoder_input.ids], encoder_input.speaker
        mean, deviation, durations = self.encoder.run(
            tokens, encoder_input.noise, bias_row=speaker, threads=threads
        )
        return Prior(mean, deviation, durations.ravel())

    def new_states(self, speaker: int) -> tuple[_State, _State]:
        return _State(self.flow, speaker), _State(self.decoder, speaker)


def _shape(program: Program) -> StageShape:
    (output,) = program.plan.outputs
    return StageShape(output.rate, -(-output.lag // output.rate), program.plan.flops_per_frame)
