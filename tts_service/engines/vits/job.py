"""A VITS voice and its jobs, on any runtime: encode a segment's text, then render it in chunks.

A job says what it needs next and is then handed the result. Asking changes nothing that a second
asking would see, so a batch can fail and be run again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.phonemes.timing import locate_phonemes
from tts_service.engines.common.trim import NO_AUDIO, Trimmer
from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput, VoiceInfo, WorkItem
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.runtimes.protocol import Runtime, Stream
from tts_service.engines.vits.segment import (
    EncoderInput,
    Frames,
    Prior,
    TokenizedSegment,
    likely_tokens,
)

ENCODE = "encode"


@dataclass(frozen=True, slots=True)
class VitsModel:
    """All that a voice's jobs share."""

    checkpoint: Checkpoint
    runtime: Runtime[Any]
    gain: float = 1.0

    def advance(self, jobs: Sequence["VitsJob"], threads: int = 1) -> list[AudioChunk]:
        """The jobs' next work items are of one kind. None changes until all have their results."""
        if jobs[0].stream is None:
            priors = self.runtime.encode([job.encoder_input() for job in jobs], threads)
            return list(map(VitsJob.take_prior, jobs, priors))
        rendered = self.runtime.render([job.stream for job in jobs], threads)
        return list(map(VitsJob.take_samples, jobs, rendered))


class VitsJob:
    _trimmer: Trimmer

    def __init__(self, model: VitsModel, synthesis_input: SynthesisInput, speaker: int) -> None:
        self._model = model
        self._input = synthesis_input
        self._speaker = speaker
        self._priors: list[Prior] = []
        self._unencoded = [likely_tokens(synthesis_input)]
        """The tokens in each part of the text that is still to be encoded."""
        self.stream: Stream | None = None
        """Opened once all the text is encoded."""

    def upcoming(self) -> Sequence[WorkItem]:
        if self._unencoded:
            encoding = (WorkItem(ENCODE, tokens) for tokens in self._unencoded)
            return [*encoding, self._model.runtime.info.first_item]
        return self.stream.upcoming() if self.stream else ()

    def close(self) -> None:
        if self.stream:
            self.stream.close()
        self.stream, self._priors, self._unencoded = None, [], []

    def encoder_input(self) -> EncoderInput:
        return self._segment.parts[len(self._priors)]

    def take_prior(self, prior: Prior) -> AudioChunk:
        segment, runtime = self._segment, self._model.runtime
        sample_rate = self._model.checkpoint.sample_rate
        self._priors.append(prior)
        self._unencoded = [len(part) for part in segment.parts[len(self._priors) :]]
        if segment.is_silent:
            return segment.silence(sample_rate)
        if not self._unencoded:
            frames = segment.frames(self._priors)
            alignment = self._align(frames)
            self._trimmer = Trimmer(alignment, sample_rate, runtime.info.min_first_samples)
            self.stream = runtime.open(frames, self._speaker)
        return NO_AUDIO

    def take_samples(self, samples: Samples) -> AudioChunk:
        return self._trimmer.push(samples * np.float32(self._model.gain))

    def _align(self, frames: Frames) -> Alignment:
        """Before the leading silence is trimmed."""
        tokens = self._segment.tokens
        edges = [0, *(frames.token_ends * self._model.runtime.info.hop).tolist()]
        spans = tuple((edges[start], edges[end]) for start, end in tokens.spans)
        phonemes = locate_phonemes(tokens, edges) if self._input.wants_phonemes else ()
        return Alignment(edges[-1], spans, phonemes)

    @cached_property
    def _segment(self) -> TokenizedSegment:
        """Made in the first work item, because phonemizing is too slow for the event loop."""
        return self._model.checkpoint.tokenize(self._input, self._speaker)


@dataclass(frozen=True, slots=True)
class VitsVoice:
    info: VoiceInfo
    model: VitsModel
    speakers: Mapping[str, int]
    """The row of each variant in the model's speaker tables. The default is under ""."""

    @property
    def sample_input(self) -> SynthesisInput:
        return self.model.checkpoint.sample_input

    def start(self, synthesis_input: SynthesisInput) -> VitsJob:
        return VitsJob(self.model, synthesis_input, self.speakers[synthesis_input.variant])

    def advance(self, jobs: Sequence[VitsJob], threads: int = 1) -> Sequence[AudioChunk]:
        return self.model.advance(jobs, threads)
