"""One segment as work items: for each part, a prefill with its first frame, and then frames."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from tts_service.audio.types import Samples
from tts_service.engines.common.tempo import Retimer
from tts_service.engines.common.trim import (
    EMPTY_SEGMENT_S,
    LONGEST_TRIM_S,
    NO_AUDIO,
    leading_silence,
)
from tts_service.engines.pocket.model import Model, Noise, Stream
from tts_service.engines.pocket.parts import MAX_TOKENS, Part
from tts_service.engines.pocket.styles import Style
from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput, WorkItem

PREFILL, FRAMES = "prefill", "frames"

CHARACTERS_PER_TOKEN = 4
OTHER_BYTES = 2**20
"""Covers what a job holds beside its stream: text, noise, held audio and the retimer's buffers."""


@dataclass(frozen=True, slots=True, eq=False)
class _Progress:
    parts: tuple[Part, ...]
    """Those that have not begun."""
    noise: Noise
    """For the next of them."""
    retimer: Retimer | None
    stream: Stream | None = None
    held: Samples | None = None
    """The opening, for as long as it is silent."""

    @property
    def is_done(self) -> bool:
        return not (self.stream or self.parts)


class PocketJob:
    def __init__(self, model: Model, style: Style, synthesis_input: SynthesisInput) -> None:
        self._model, self._style, self._input = model, style, synthesis_input
        self._text = " ".join(word.spoken + word.punctuation for word in synthesis_input.words)
        self._progress: _Progress | None = None
        """From its first pass until it is closed."""
        self._length = 0
        self._is_closed = False

    def upcoming(self) -> Sequence[WorkItem]:
        progress = self._progress
        if self._is_closed:
            return ()
        if progress and progress.stream:
            return (WorkItem(FRAMES, self._model.frames_per_pass),)
        text = progress.parts[0].text if progress else self._text
        return (WorkItem(PREFILL, 1 + min(len(text) / CHARACTERS_PER_TOKEN, MAX_TOKENS)),)

    def close(self) -> None:
        self._progress, self._is_closed = None, True

    def prepared(self) -> _Progress:
        """Its progress with a stream to advance, unless it has nothing to say."""
        progress = self._progress or self._first_progress()
        if progress.stream or progress.is_done:
            return progress
        stream = self._model.begin(progress.parts[0], self._style.prefix, progress.noise)
        return replace(progress, parts=progress.parts[1:], stream=stream)

    def commit(self, progress: _Progress, stream: Stream | None, samples: Samples) -> AudioChunk:
        """Take on what a pass made of `prepared`."""
        if stream:
            going_on = None if stream.is_done else stream
            progress = replace(progress, stream=going_on, noise=stream.noise)
        samples = samples * np.float32(self._style.gain)
        if progress.held is not None:
            held, samples = self._trimmed(
                np.concatenate([progress.held, samples]), progress.is_done
            )
            progress = replace(progress, held=held)
        if progress.retimer:
            samples = progress.retimer.push(samples, is_last=progress.is_done)
        self._progress, self._length = progress, self._length + len(samples)
        if not progress.is_done:
            return AudioChunk(samples)
        self.close()
        if not self._length:
            self._length = round(EMPTY_SEGMENT_S * self._model.sample_rate)
            samples = np.zeros(self._length, np.float32)
        return AudioChunk(samples, Alignment(self._length))

    def _first_progress(self) -> _Progress:
        model, seed, speed = self._model, self._input.seed, self._input.speed
        noise = model.noise(secrets.randbits(32) if seed is None else seed, self._input.variation)
        retimer = Retimer(speed, model.sample_rate) if speed != 1 else None
        return _Progress(model.reader.parts(self._text), noise, retimer, held=NO_AUDIO.samples)

    def _trimmed(self, opening: Samples, is_last: bool) -> tuple[Samples | None, Samples]:
        """What to hold on to, and what to send. Less than a frame would run out too soon."""
        rate = self._model.sample_rate
        most = round(LONGEST_TRIM_S * rate)
        silence = leading_silence(opening, min(most, len(opening)) if is_last else most, rate)
        if silence is None:
            return opening, NO_AUDIO.samples
        return None, opening[max(min(silence, len(opening) - self._model.frame_size), 0) :]


@torch.inference_mode()
def advance(model: Model, jobs: Sequence[PocketJob], threads: int) -> list[AudioChunk]:
    """No job, and no retimer, is touched until the model has worked out all of them."""
    prepared = [job.prepared() for job in jobs]
    streams = [progress.stream for progress in prepared if progress.stream]
    made = zip(*model.advance(streams, threads), strict=True) if streams else iter(())
    return [
        job.commit(progress, *(next(made) if progress.stream else (None, NO_AUDIO.samples)))
        for job, progress in zip(jobs, prepared, strict=True)
    ]
