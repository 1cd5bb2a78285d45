"""Kokoro as the scheduler sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tts_service.engines.kokoro.job import KokoroJob, KokoroModel
from tts_service.engines.kokoro.speakers import Blend, Speaker
from tts_service.engines.protocol import AudioChunk, SynthesisInput, VoiceInfo
from tts_service.text.types import SpokenWord


@dataclass(frozen=True, slots=True)
class KokoroVoice:
    info: VoiceInfo
    model: KokoroModel
    speakers: Mapping[str, Speaker]
    default_variant: str

    @property
    def sample_input(self) -> SynthesisInput:
        """espeak reads figures in the voice's own language.

        Its first two words are too short to stream, so a warm-up measures both renderings.
        """
        figures = SpokenWord("2"), SpokenWord("9"), SpokenWord("45"), SpokenWord("1867", ".")
        return SynthesisInput(figures)

    def start(self, synthesis_input: SynthesisInput) -> KokoroJob:
        blend = Blend(synthesis_input.variant or self.default_variant, self.speakers)
        return KokoroJob(self.model, blend, synthesis_input)

    def advance(self, jobs: Sequence[KokoroJob], threads: int = 1) -> Sequence[AudioChunk]:
        tasks = [job.task for job in jobs if job.task]
        results = tasks[0].run_batch([task.argument for task in tasks], threads)
        return list(map(KokoroJob.take, jobs, results))
