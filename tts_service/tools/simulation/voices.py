"""Voices that compute nothing, and whose passes have a known cost."""

import itertools
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.protocol import (
    STEP,
    Alignment,
    AudioChunk,
    SynthesisInput,
    VoiceInfo,
    WorkItem,
)
from tts_service.text.types import SpokenWord

RATE = 100
"""Samples a second: few enough to keep all that a listener hears."""
SECONDS_PER_CHARACTER = 0.07
FAULTY = "faulty"
"""A variant whose jobs fail on their second pass, and take their whole batch with them."""
_NO_SAMPLES: Samples = np.zeros(0, np.float32)


def render(words: Iterable[str], speed: float = 1.0) -> Samples:
    """The audio of these words. Each sample identifies its word and its position in that word."""
    parts = [_NO_SAMPLES]
    for word in words:
        first = zlib.crc32(word.encode()) % 10_000 * 1_000
        length = round((len(word) + 1) * SECONDS_PER_CHARACTER * RATE / speed)
        parts.append(np.arange(first, first + length, dtype=np.float32))
    return np.concatenate(parts)


class FakeJob:
    """Follows a script of work items, each with its result."""

    def __init__(self, script: Sequence[tuple[WorkItem, AudioChunk]], is_faulty: bool) -> None:
        self.passes = 0
        self.is_faulty = is_faulty
        self.is_running = False
        """Set by the simulation, from the start of a pass to its end."""
        self.closes = 0
        self.was_misused = False
        """It was closed during a pass, or used after it was closed."""
        self._script = script

    def upcoming(self) -> Sequence[WorkItem]:
        self.was_misused |= self.is_running or self.closes > 0
        work_items = []
        for work_item, chunk in self._script[self.passes :]:
            work_items.append(work_item)
            if len(chunk.samples):
                break
        return work_items

    def close(self) -> None:
        self.was_misused |= self.is_running
        self.closes += 1
        self._script = ()

    def advance(self) -> AudioChunk:
        self.passes += 1
        return self._script[self.passes - 1][1]


class FakeVoice:
    """Encodes a segment's text in one pass, then makes its audio in chunks, as VITS does."""

    def __init__(
        self,
        name: str,
        fixed_s: float,
        per_audio_s: float,
        chunks: Sequence[int] = (12, 24, 48, 64),
        **info: Any,
    ) -> None:
        """A pass costs `fixed_s`, and a second of audio `per_audio_s`. The last chunk repeats."""
        self.info = VoiceInfo(name, "fake", RATE, ("en",), **info)
        self.sample_input = SynthesisInput((SpokenWord("warm"),) * 10, steps=self.info.max_steps)
        self.fixed_s, self.per_audio_s, self._chunks = fixed_s, per_audio_s, chunks
        self.jobs: list[FakeJob] = []
        """Every one that it has started."""

    def seconds(self, work_items: Sequence[WorkItem]) -> float:
        """How long a pass over these takes."""
        share = {"text": 0.1, "chunk": 0.9}.get(work_items[0].kind, 1.0)
        audio_s = sum(work_item.size for work_item in work_items) / RATE
        return self.fixed_s + share * self.per_audio_s * audio_s

    def start(self, synthesis_input: SynthesisInput) -> FakeJob:
        audio = render((word.spoken for word in synthesis_input.words), synthesis_input.speed)
        script = self._script(audio, synthesis_input.steps)
        self.jobs.append(FakeJob(script, is_faulty=synthesis_input.variant == FAULTY))
        return self.jobs[-1]

    def advance(self, jobs: Sequence[FakeJob], threads: int = 1) -> Sequence[AudioChunk]:
        if any(job.is_faulty and job.passes for job in jobs):
            raise RuntimeError("a simulated fault")
        return [job.advance() for job in jobs]

    def _script(self, audio: Samples, steps: int) -> list[tuple[WorkItem, AudioChunk]]:
        script = [(WorkItem("text", len(audio)), AudioChunk(_NO_SAMPLES, Alignment(len(audio))))]
        sizes = itertools.chain(self._chunks, itertools.repeat(self._chunks[-1]))
        while len(audio):
            size = min(next(sizes), len(audio))
            script.append((WorkItem("chunk", size), AudioChunk(audio[:size])))
            audio = audio[size:]
        return script


class FakeStepVoice(FakeVoice):
    """Refines a whole clause step by step and only then has audio, as OmniVoice does."""

    def __init__(self, name: str, fixed_s: float, per_audio_s: float, max_batch: int = 8) -> None:
        """The costs are those of one step. Decoding costs as much as one more."""
        info = {"max_steps": 32, "max_batch": max_batch, "model": name}
        info |= {"takes_clauses": True, "renders_whole": True}
        super().__init__(name, fixed_s, per_audio_s, (), **info)

    def _script(self, audio: Samples, steps: int) -> list[tuple[WorkItem, AudioChunk]]:
        step = WorkItem(STEP, len(audio)), AudioChunk(_NO_SAMPLES)
        decode = WorkItem("decode", len(audio)), AudioChunk(audio, Alignment(len(audio)))
        return [*[step] * steps, decode]


class FakeAutoregressiveVoice(FakeVoice):
    """Prefills, then makes frames until it finds that the segment has ended, as Pocket TTS does."""

    FRAME = 8
    """In samples."""

    def __init__(self, name: str, fixed_s: float, per_audio_s: float, **info: Any) -> None:
        """`fixed_s` is what a frame costs a whole batch. The prefill costs as much as two."""
        info = {"max_batch": 16, "model": name, "is_reentrant": True, **info}
        super().__init__(name, fixed_s, per_audio_s, (), is_autoregressive=True, **info)

    def seconds(self, work_items: Sequence[WorkItem]) -> float:
        frames = 1 if work_items[0].kind == "frame" else 2
        return frames * (self.fixed_s + len(work_items) * self.per_audio_s * self.FRAME / RATE)

    def start(self, synthesis_input: SynthesisInput) -> FakeJob:
        """Its pace differs from one text to the next, so no estimate of the length holds."""
        text = " ".join(word.spoken for word in synthesis_input.words)
        return super().start(replace(synthesis_input, speed=synthesis_input.speed * pace(text)))

    def _script(self, audio: Samples, steps: int) -> list[tuple[WorkItem, AudioChunk]]:
        frames = np.split(audio, range(self.FRAME, len(audio), self.FRAME))
        pairs = (np.concatenate(frames[at : at + 2]) for at in range(4, len(frames), 2))
        return [
            (WorkItem("prefill", 1), AudioChunk(_NO_SAMPLES)),
            *((WorkItem("frame", 1), AudioChunk(samples)) for samples in frames[:4]),
            *((WorkItem("frames", 1), AudioChunk(samples)) for samples in pairs),
            (WorkItem("frames", 1), AudioChunk(_NO_SAMPLES, Alignment(len(audio)))),
        ]


def pace(text: str) -> float:
    """From 0.6 to 1.6."""
    return 0.6 + zlib.crc32(text.encode()) % 11 / 10
