"""One segment as work items: predict its prosody, decode it whole, then stream the generator.

The job is a script that yields tasks. Running a task does not move the script on, so a batch can
fail and be run again.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats, Integers
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.common.trim import EMPTY_SEGMENT_S, NO_AUDIO, Trimmer, fit_alignment
from tts_service.engines.kokoro import graphs
from tts_service.engines.kokoro.conditioning import Inputs
from tts_service.engines.kokoro.graphs import Graphs, Tensors
from tts_service.engines.kokoro.moments import Fit
from tts_service.engines.kokoro.runtimes.protocol import DECODE, EXACT, Runtime, Script, Task
from tts_service.engines.kokoro.speakers import Blend
from tts_service.engines.kokoro.spectra import FRAME, SAMPLE_RATE, OverlapAdd
from tts_service.engines.kokoro.takes import Take, align
from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput, WorkItem

MAX_TOKENS = 200
"""About 12 s of speech. The model takes 510, but a work item's time and memory grow with them."""
FEWEST_STREAMED_TOKENS = 12
"""The moments of fewer, or of one word, are hard to predict, and the wait for all is short."""
MODEL_SLOWEST, MODEL_FASTEST = 0.8, 1.5
"""At 0.5 it adds stray sounds. No token is shorter than two frames, so asking for 4 gives 2.2."""
CLAUSE_PAUSE_S = 0.15
WORD_PAUSE_S = 0.04
MIN_FIRST_SAMPLES = 7 * FRAME
TOKENS_PER_CHARACTER = 1.05
FRAMES_PER_TOKEN = 4.6
SILENT_FRAMES = 50

READ, CONDITION = "read", "condition"


@dataclass(frozen=True, slots=True)
class KokoroModel:
    """All that the jobs of every Kokoro voice share."""

    graphs: Graphs
    runtime: Runtime | None
    """None: the graphs go all the way to the audio."""
    fit: Fit | None
    """None: nothing streams."""


class KokoroJob:
    def __init__(self, model: KokoroModel, blend: Blend, synthesis_input: SynthesisInput) -> None:
        self._model = model
        self._blend = blend
        self._input = synthesis_input
        self._model_speed = min(max(synthesis_input.speed, MODEL_SLOWEST), MODEL_FASTEST)
        self._may_stream = bool(model.fit) and blend.is_fitted and not synthesis_input.is_exact
        self._forecast: list[WorkItem] = []
        """The work items up to the first audio of the part that is being made, one of each kind."""
        self._chunk = NO_AUDIO
        self._script = self._speak()
        self.task: Task | None = next(self._script)

    def upcoming(self) -> Sequence[WorkItem]:
        if self.task is None:
            return ()
        kinds, kind = [item.kind for item in self._forecast], self.task.work_items[0].kind
        later = self._forecast[kinds.index(kind) + 1 :] if kind in kinds else []
        return [*self.task.work_items, *later]

    def close(self) -> None:
        self._script.close()
        self.task = None

    def take(self, result: Any) -> AudioChunk:
        """Move on to the next task, given the result of this one."""
        try:
            self.task = self._script.send(result)
        except StopIteration:
            self.task = None
        chunk, self._chunk = self._chunk, NO_AUDIO
        return chunk

    def _speak(self) -> Script[None]:
        words, speed = self._input.words, self._input.speed
        self._plan(sum(len(word.ipa or word.spoken) + 1 for word in words) * TOKENS_PER_CHARACTER)
        tokens = yield self._task(READ, lambda: self._blend.tokenizer.tokenize(words))
        if not len(tokens.ids):
            length = round(EMPTY_SEGMENT_S * SAMPLE_RATE)
            alignment = fit_alignment(Alignment(length, ((0, 0),) * len(words)), SAMPLE_RATE)
            self._chunk = AudioChunk(np.zeros(length, np.float32), alignment)
            return
        self._may_stream &= bool(tokens.word_starts)

        tempo = speed / self._model_speed
        parts, predicted, takes = split(tokens, MAX_TOKENS), [], []
        for ids in parts:
            self._plan(len(ids))
            inputs = graphs.model_inputs(ids, self._blend.style(len(ids)), self._model_speed)
            predicted.append((yield from self._run_graphs(inputs, 0, len(graphs.PROSODY_GOALS))))
            ends_clause = ids is parts[-1] and words[-1].punctuation
            pause_s = (CLAUSE_PAUSE_S if ends_clause else WORD_PAUSE_S) / speed
            prosody, streams = graphs.prosody_in(predicted[-1]), self._streams(len(ids))
            takes.append(Take(prosody, pause_s, tempo, self._blend.gain, streams=streams))

        alignment = align(takes, tokens, self._input.wants_phonemes)
        self._trimmer = Trimmer(alignment, SAMPLE_RATE, MIN_FIRST_SAMPLES)
        for ids, tensors, take in zip(parts, predicted, takes, strict=True):
            self._plan(len(ids), take.prosody.frames)
            yield from self._render(take, tensors)
            self._emit(take.finish())

    def _render(self, take: Take, tensors: Tensors) -> Script[None]:
        runtime, prosody = self._model.runtime, take.prosody
        if runtime is None:
            stages = len(graphs.PROSODY_GOALS), self._model.graphs.stages
            tensors = yield from self._run_graphs(tensors, *stages)
            self._emit(take.push(tensors[graphs.WAVEFORM].ravel()[take.start * FRAME :]))
            return
        latents = yield from runtime.decode(runtime.conditioning.for_decoder(prosody))
        inputs = yield self._task(CONDITION, self._condition, take, latents)
        overlap_add = OverlapAdd()
        if take.streams:
            for task in runtime.stream(inputs, take.start, take.end):
                self._emit(take.push(overlap_add.push((yield task))))
        else:
            spectrum = yield from runtime.generate(inputs)
            self._emit(take.push(overlap_add.push(spectrum)[take.start * FRAME :]))

    def _run_graphs(self, tensors: Tensors, first: int, end: int) -> Script[Tensors]:
        for stage in range(first, end):
            tensors = yield self._task(_kind(stage), self._model.graphs.run, stage, tensors)
        return tensors

    def _condition(self, take: Take, latents: Floats) -> Inputs:
        runtime, fit = self._model.runtime, self._model.fit
        assert runtime
        inputs = runtime.conditioning.for_generator(take.prosody, latents)
        if not (take.streams and fit):
            return inputs
        moments = fit.predict(take.prosody, inputs)
        return replace(inputs, conditions=np.vstack([inputs.conditions, moments]))

    def _emit(self, samples: Samples) -> None:
        before, chunk = self._chunk, self._trimmer.push(samples)
        joined = np.concatenate([before.samples, chunk.samples])
        self._chunk = AudioChunk(joined, before.alignment or chunk.alignment)

    def _streams(self, tokens: float) -> bool:
        return self._may_stream and tokens >= FEWEST_STREAMED_TOKENS

    def _plan(self, tokens: float, frames: float = 0) -> None:
        """Each stage is a kind of its own, because each has its own cost."""
        frames = frames or (SILENT_FRAMES + tokens * FRAMES_PER_TOKEN) / self._model_speed
        self._forecast = [WorkItem(READ, tokens)] + [
            WorkItem(_kind(stage), tokens if stage < len(graphs.TOKEN_GOALS) else frames)
            for stage in range(self._model.graphs.stages)
        ]
        if runtime := self._model.runtime:
            last = runtime.first_chunk if self._streams(tokens) else WorkItem(EXACT, frames)
            self._forecast += [WorkItem(DECODE, frames), WorkItem(CONDITION, frames), last]

    def _task(self, kind: str, work: Callable[..., Any], *arguments: Any) -> Task:
        (work_item,) = (item for item in self._forecast if item.kind == kind)
        return Task.of(lambda _threads: work(*arguments), work_item)


def _kind(stage: int) -> str:
    return f"stage {stage}"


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
