"""`onset` with an engine that costs nothing, for measuring the service's own overhead."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput, VoiceInfo, WorkItem
from tts_service.engines.source import VoiceSource
from tts_service.text.types import SpokenWord

CHARACTERS_PER_S = 15.0
_RATE = 22_050
_TONE = (0.1 * np.sin(np.arange(64 * 256) / 10)).astype(np.float32)
"""One chunk, as long as a real voice's."""


class FreeJob:
    def __init__(self, synthesis_input: SynthesisInput) -> None:
        characters = np.cumsum(
            [0, *(len(spoken_word.spoken) + 1 for spoken_word in synthesis_input.words)]
        )
        self._edges = [round(count * _RATE / CHARACTERS_PER_S) for count in characters.tolist()]
        self._left = self._edges[-1]
        self._is_encoded = False

    def upcoming(self) -> Sequence[WorkItem]:
        chunk = [WorkItem("chunk", 1)] if self._left else []
        return chunk if self._is_encoded else [WorkItem("encode", 1), *chunk]

    def close(self) -> None:
        pass

    def advance(self) -> AudioChunk:
        if not self._is_encoded:
            self._is_encoded = True
            spans = tuple(zip(self._edges, self._edges[1:], strict=False))
            return AudioChunk(_TONE[:0], Alignment(self._left, spans))
        samples = _TONE[: self._left]
        self._left -= len(samples)
        return AudioChunk(samples)


class FreeVoice:
    """Scheduled as a voice on a GPU is: in batches, one at a time."""

    info = VoiceInfo(
        "free", "free", _RATE, ("en-US",), has_word_timing=True, max_batch=32, model="free"
    )
    sample_input = SynthesisInput((SpokenWord("warm"),) * 20)

    def start(self, synthesis_input: SynthesisInput) -> FreeJob:
        return FreeJob(synthesis_input)

    def advance(self, jobs: Sequence[FreeJob], threads: int = 1) -> Sequence[AudioChunk]:
        return [job.advance() for job in jobs]


def load(source: VoiceSource, cache_dir: Path) -> FreeVoice:
    return FreeVoice()


if __name__ == "__main__":
    from tts_service.cli.main import main
    from tts_service.engines.registry import ENGINES

    ENGINES["free"] = "benchmarks.free_voice"
    main()
