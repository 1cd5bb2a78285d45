"""One clause as work items: read its text, then take it through the model's stages."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from tts_service.engines.common.arrays import Floats, Integers
from tts_service.engines.common.tokens import Tokenizer, Tokens
from tts_service.engines.common.trim import EMPTY_SEGMENT_S
from tts_service.engines.kokoro.graphs import DURATIONS, WAVEFORM, Graphs, Tensors
from tts_service.engines.kokoro.postprocess import Take, join
from tts_service.engines.protocol import AudioChunk, SynthesisInput, WorkItem

MAX_TOKENS = 200
"""About 12 s of speech. The model takes 510, but a work item's time and memory grow with them."""
MODEL_SLOWEST, MODEL_FASTEST = 0.8, 1.5
"""At 0.5 it adds stray sounds. No token is shorter than a frame, so asking for 4 gives 2.2."""
CLAUSE_PAUSE_S = 0.15
WORD_PAUSE_S = 0.04
TOKENS_PER_CHARACTER = 1.05
FRAMES_PER_TOKEN = 2.3
SILENT_FRAMES = 25

_NO_SAMPLES = np.zeros(0, np.float32)


@dataclass(frozen=True, slots=True)
class Speaker:
    """One of Kokoro's named voices."""

    tokenizer: Tokenizer
    styles: Floats
    """A row for each count of tokens, from one."""
    gain: float


class KokoroJob:
    def __init__(self, graphs: Graphs, speaker: Speaker, synthesis_input: SynthesisInput) -> None:
        self._graphs = graphs
        self._speaker = speaker
        self._synthesis_input = synthesis_input
        self._model_speed = min(max(synthesis_input.speed, MODEL_SLOWEST), MODEL_FASTEST)
        characters = sum(
            len(spoken_word.ipa or spoken_word.spoken) + 1 for spoken_word in synthesis_input.words
        )
        stages = self._forecast(characters * TOKENS_PER_CHARACTER)
        self._upcoming = [WorkItem("read", characters), *stages]
        self._work_items = self._run()

    def upcoming(self) -> Sequence[WorkItem]:
        return self._upcoming

    def close(self) -> None:
        self._work_items.close()

    def advance(self) -> AudioChunk:
        return next(self._work_items)

    def _run(self) -> Generator[AudioChunk, None, None]:
        """Each `yield` ends a work item, and first sets what comes next."""
        spoken_words, speed = self._synthesis_input.words, self._synthesis_input.speed
        tokens = self._speaker.tokenizer.tokenize(spoken_words)
        if not len(tokens.ids):
            self._upcoming = []
            yield join([Take(_NO_SAMPLES, tokens.ids).trimmed(EMPTY_SEGMENT_S)], tokens)
            return
        parts = split(tokens, MAX_TOKENS)
        takes = []
        for done, ids in enumerate(parts, start=1):
            later = [work_item for part in parts[done:] for work_item in self._forecast(len(part))]
            take = yield from self._render(ids, later)
            ends_clause = not later and spoken_words[-1].punctuation
            takes.append(take.trimmed((CLAUSE_PAUSE_S if ends_clause else WORD_PAUSE_S) / speed))
        self._upcoming = []
        yield join(takes, tokens, self._synthesis_input.wants_phonemes)

    def _render(
        self, ids: Integers, later: Sequence[WorkItem]
    ) -> Generator[AudioChunk, None, Take]:
        tensors: Tensors = {
            "input_ids": np.pad(ids, 1)[np.newaxis],
            "style": self._speaker.styles[np.newaxis, len(ids) - 1],
            "speed": np.array([self._model_speed], np.float32),
        }
        for stage in range(self._graphs.stages):
            frames = float(tensors[DURATIONS].sum()) if stage else None
            self._upcoming = [*self._forecast(len(ids), frames)[stage:], *later]
            yield AudioChunk(_NO_SAMPLES)
            tensors = self._graphs.run(stage, tensors)
        waveform = tensors[WAVEFORM].ravel() * np.float32(self._speaker.gain)
        return Take.of(
            waveform, tensors[DURATIONS].ravel(), self._synthesis_input.speed / self._model_speed
        )

    def _forecast(self, tokens: float, frames: float | None = None) -> list[WorkItem]:
        """Each stage is a kind of its own, because each has its own cost for a frame."""
        frames = frames or (SILENT_FRAMES + tokens * FRAMES_PER_TOKEN) / self._model_speed
        sizes = [tokens] + [frames] * (self._graphs.stages - 1)
        return [WorkItem(f"stage {stage}", size) for stage, size in enumerate(sizes)]


def split(tokens: Tokens, most: int) -> list[Integers]:
    """Parts of at most `most` ids, cut between words if possible.

    They are about even, because the model says a few words alone badly.
    """
    cuts = [0]
    while (left := len(tokens.ids) - cuts[-1]) > most:
        even = cuts[-1] + left // math.ceil(left / most)
        fitting = [start for start in tokens.word_starts if 0 < start - cuts[-1] <= most]
        cuts.append(min(fitting, key=lambda start: abs(start - even), default=even))
    return np.split(tokens.ids, cuts[1:])
