"""Kokoro as the scheduler sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tts_service.engines.kokoro.graphs import Graphs
from tts_service.engines.kokoro.job import KokoroJob, Speaker
from tts_service.engines.protocol import Piece, Script, VoiceInfo
from tts_service.values import Saying


@dataclass(frozen=True, slots=True)
class KokoroVoice:
    info: VoiceInfo
    graphs: Graphs
    speakers: Mapping[str, Speaker]
    """By variant. The default is under ""."""

    @property
    def sample_script(self) -> Script:
        """espeak reads figures in the voice's own language."""
        return Script((Saying("12"), Saying("9"), Saying("45"), Saying("60", ".")))

    def start(self, script: Script) -> KokoroJob:
        return KokoroJob(self.graphs, self.speakers[script.variant], script)

    def advance(self, jobs: Sequence[KokoroJob]) -> Sequence[Piece]:
        return [job.advance() for job in jobs]
