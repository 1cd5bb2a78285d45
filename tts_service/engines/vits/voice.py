"""A VITS voice on the CPU, as the scheduler sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tts_service.engines.protocol import Piece, Script, VoiceInfo
from tts_service.engines.vits.graphs import widened
from tts_service.engines.vits.job import Model, VitsJob


@dataclass(frozen=True, slots=True)
class VitsVoice:
    info: VoiceInfo
    sample_script: Script
    model: Model
    speakers: Mapping[str, int]
    """The row of each variant in the model's speaker tables. The default is under ""."""

    def start(self, script: Script) -> VitsJob:
        return VitsJob(self.model, script, self.speakers[script.variant])

    def advance(self, jobs: Sequence[VitsJob]) -> Sequence[Piece]:
        return [job.advance() for job in jobs]

    def advance_wide(self, job: VitsJob) -> Piece:
        with widened():
            return job.advance()
