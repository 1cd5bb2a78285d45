"""Turns a turn's text segments into work for the scheduler, by way of the cache."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput
from tts_service.pipeline.cache import SegmentCache
from tts_service.pipeline.config import FASTEST, SLOWEST, TurnConfig
from tts_service.scheduler.identity import identity_of
from tts_service.scheduler.request import QueuedSegment, Request
from tts_service.scheduler.scheduler import Scheduler
from tts_service.telemetry.timings import SegmentTimings
from tts_service.text.types import Ending, TextSegment

_SENTENCE_PAUSES = {Ending.NONE: 0, Ending.CLAUSE: 0, Ending.SENTENCE: 1, Ending.PARAGRAPH: 2}
_NO_SPEECH = AudioChunk(np.zeros(0, np.float32), Alignment(0))


class Submitter:
    """Decides how each segment is said. `TurnState` decides when."""

    def __init__(
        self, config: TurnConfig, scheduler: Scheduler, request: Request, cache: SegmentCache
    ) -> None:
        self._config = config
        self._scheduler = scheduler
        self._request = request
        self._cache = cache
        self._voice = identity_of(request.voice)
        self._last_pause_ms = 0
        """The pause after the last segment, unless an SSML break set it."""

    def submit(self, text: TextSegment, timings: SegmentTimings, now: float) -> None:
        scheduler, request = self._scheduler, self._request
        twin_key = None
        if text.words:
            step_plan = scheduler.plan_steps(request, len(text.spoken_text))
            counts = tuple(step_plan.counts) if step_plan else (0,)
            synthesis_input, ready = self._look_up(text, counts)
            if self._cache.is_on:  # What the cache would share later is shared in flight too.
                twin_key = self._config.owner, self._voice, synthesis_input, counts
            timings.was_cached = ready is not None
        else:
            step_plan, synthesis_input, ready = None, SynthesisInput(()), _NO_SPEECH
        pause = self._pause_ms(text) * request.sample_rate // 1000
        scheduler.submit(
            request,
            text,
            synthesis_input,
            timings,
            now,
            pause=pause,
            step_plan=step_plan,
            ready=ready,
            twin_key=twin_key,
        )

    def remember(self, segment: QueuedSegment) -> None:
        """Cache a segment's speech, if the model made all of it."""
        alignment = segment.alignment
        if alignment and segment.is_complete and segment.timings.synth.passes:
            owner, speech = self._config.owner, segment.audio[: alignment.length]
            self._cache.put(owner, self._voice, segment.synthesis_input, speech, alignment)

    def _look_up(
        self, text: TextSegment, step_counts: Sequence[int]
    ) -> tuple[SynthesisInput, AudioChunk | None]:
        """The cached rendering with the most steps, or else the input with the fewest."""
        config = self._config
        fewest = SynthesisInput(
            words=tuple(word.spoken_word for word in text.words),
            variant=config.variant,
            speed=min(max(config.speed * text.rate, SLOWEST), FASTEST),
            variation=config.variation,
            seed=config.seed,
            language=config.language,
            steps=step_counts[0],
            wants_phonemes=config.phonemes,
            is_exact=self._request.params.is_batch and self._request.voice.info.approximates,
        )
        for count in reversed(step_counts):
            wanted = fewest if count == fewest.steps else replace(fewest, steps=count)
            if chunk := self._cache.get(config.owner, self._voice, wanted):
                return wanted, chunk
        return fewest, None

    def _pause_ms(self, text: TextSegment) -> int:
        given_ms, self._last_pause_ms = self._last_pause_ms, 0
        if text.pause_ms is None:
            self._last_pause_ms = _SENTENCE_PAUSES[text.ending] * self._config.sentence_pause_ms
            return self._last_pause_ms
        # A break that arrives after its sentence was submitted includes that sentence's pause.
        return text.pause_ms if text.words else max(text.pause_ms - given_ms, 0)
