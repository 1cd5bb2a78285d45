"""A VITS voice on the CPU, as the scheduler sees it."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from tts_service.engines.protocol import AudioChunk, SynthesisInput, VoiceInfo
from tts_service.engines.vits.job import Model, VitsJob
from tts_service.engines.vits.runtimes.onnx.graphs import widened


@dataclass(frozen=True, slots=True)
class VitsVoice:
    info: VoiceInfo
    sample_input: SynthesisInput
    model: Model
    speakers: Mapping[str, int]
    """The row of each variant in the model's speaker tables. The default is under ""."""

    def start(self, synthesis_input: SynthesisInput) -> VitsJob:
        return VitsJob(self.model, synthesis_input, self.speakers[synthesis_input.variant])

    def advance(self, jobs: Sequence[VitsJob], threads: int = 1) -> Sequence[AudioChunk]:
        with widened() if threads > 1 else nullcontext():
            return [job.advance() for job in jobs]
