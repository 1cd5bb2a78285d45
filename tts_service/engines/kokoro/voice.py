"""Kokoro as the scheduler sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tts_service.engines.kokoro.graphs import Graphs
from tts_service.engines.kokoro.job import KokoroJob, Speaker
from tts_service.engines.protocol import AudioChunk, SynthesisInput, VoiceInfo
from tts_service.text.types import SpokenWord


@dataclass(frozen=True, slots=True)
class KokoroVoice:
    info: VoiceInfo
    graphs: Graphs
    speakers: Mapping[str, Speaker]
    """By variant. The default is under ""."""

    @property
    def sample_input(self) -> SynthesisInput:
        """espeak reads figures in the voice's own language."""
        return SynthesisInput(
            (SpokenWord("12"), SpokenWord("9"), SpokenWord("45"), SpokenWord("60", "."))
        )

    def start(self, synthesis_input: SynthesisInput) -> KokoroJob:
        return KokoroJob(self.graphs, self.speakers[synthesis_input.variant], synthesis_input)

    def advance(self, jobs: Sequence[KokoroJob], threads: int = 1) -> Sequence[AudioChunk]:
        return [job.advance() for job in jobs]
