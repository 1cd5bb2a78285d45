"""Wraps a voice, so that marking is a part of its passes: scheduled, measured and cached."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from tts_service.engines.protocol import AudioChunk, Job, SynthesisInput, Voice, VoiceInfo, WorkItem
from tts_service.engines.watermark.marker import Marker, MarkFilter, mark_filter
from tts_service.engines.watermark.perth import require_perth
from tts_service.errors import SetupError

CLONED, ALL, OFF = MODES = "cloned", "all", "off"

log = logging.getLogger(__name__)


def watermarked(voice: Voice[Any], mode: str | None) -> Voice[Any]:
    """The voice as it is served. No mode is `cloned` if the extra is installed, or else `off`."""
    info = voice.info
    if mode != OFF:
        try:
            require_perth()
        except SetupError as error:
            if mode:
                raise SetupError(f"Cannot use --watermark {mode}. {error}") from error
            if info.is_cloned:
                _warn_once(str(error))
            mode = OFF
    if mode == ALL or (mode != OFF and info.is_cloned):
        return MarkingVoice(voice, mark_filter(info.sample_rate))
    # A voice that shares its model may be given a batch with the jobs of a marked one.
    return MarkingVoice(voice, None) if info.model else voice


@cache
def _warn_once(remedy: str) -> None:
    log.warning("Cloned voices will have no watermark. %s", remedy)


@dataclass(frozen=True, eq=False, slots=True)
class MarkingJob:
    inner: Job
    marker: Marker | None

    def upcoming(self) -> Sequence[WorkItem]:
        return self.inner.upcoming()

    def close(self) -> None:
        self.inner.close()

    def marked(self, chunk: AudioChunk) -> AudioChunk:
        return replace(chunk, samples=self.marker.push(chunk.samples)) if self.marker else chunk


@dataclass(frozen=True, eq=False, slots=True)
class MarkingVoice:
    inner: Voice[Any]
    mark: MarkFilter | None
    """None: its own jobs are not marked."""

    @property
    def info(self) -> VoiceInfo:
        return self.inner.info

    @property
    def sample_input(self) -> SynthesisInput:
        return self.inner.sample_input

    def start(self, synthesis_input: SynthesisInput) -> MarkingJob:
        marker = Marker(self.mark) if self.mark else None
        return MarkingJob(self.inner.start(synthesis_input), marker)

    def advance(self, jobs: Sequence[MarkingJob], threads: int = 1) -> Sequence[AudioChunk]:
        chunks = self.inner.advance([job.inner for job in jobs], threads)
        return [job.marked(chunk) for job, chunk in zip(jobs, chunks, strict=True)]
