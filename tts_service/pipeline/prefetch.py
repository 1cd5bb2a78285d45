"""Keeps a turn's request supplied: text becomes tasks, a bounded number ahead of the listener."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput
from tts_service.pipeline.cache import SegmentCache
from tts_service.pipeline.config import FASTEST, SLOWEST, TurnConfig
from tts_service.pipeline.text_buffer import TextBuffer
from tts_service.scheduler.request import QueuedSegment, Request, StepReason
from tts_service.scheduler.step_rules import StepRules
from tts_service.telemetry.timings import SegmentTimings, Stage, now
from tts_service.text.types import Ending, FlushPoint, TextSegment

MAX_QUEUED = 8
MAX_IN_SYNTHESIS = 3
_SENTENCE_PAUSES = {Ending.NONE: 0, Ending.CLAUSE: 0, Ending.SENTENCE: 1, Ending.PARAGRAPH: 2}
_NO_SPEECH = AudioChunk(np.zeros(0, np.float32), Alignment(0))


@dataclass(frozen=True, slots=True)
class Part:
    """A segment, and the task that holds its audio."""

    text_segment: TextSegment
    task: QueuedSegment
    timings: SegmentTimings


class Prefetcher:
    def __init__(
        self,
        text_buffer: TextBuffer,
        request: Request,
        config: TurnConfig,
        cache: SegmentCache,
        step_rules: StepRules,
    ) -> None:
        self.queue: deque[Part | FlushPoint] = deque()
        self.next_timer = math.inf
        """When `top_up` may find more to do although nothing else has happened."""
        self._text_buffer = text_buffer
        self._request = request
        self._config = config
        self._cache = cache
        self._step_rules = step_rules
        self._has_retired = False
        self._usual_pause_ms = 0
        self._reading = Stage()

    def top_up(self) -> None:
        text_buffer, request = self._text_buffer, self._request
        self.next_timer = math.inf
        while self._has_room() and not text_buffer.is_drained:
            moment = now()  # Just one, or a timer could fall between reading and setting it.
            runway = math.inf if request.params.is_batch else request.runway(moment)
            with self._reading.timed():
                item = text_buffer.read(moment, runway)
            if item is not None:
                self.queue.append(self._submit(item) if isinstance(item, TextSegment) else item)
            if not text_buffer.is_preparing:
                self._reading = Stage()
            if item is None:
                is_shrinking = request.listener.clock.is_running(moment) or not runway
                self.next_timer = text_buffer.next_timer(
                    moment, runway if is_shrinking else math.inf
                )
                break
        request.held_characters = text_buffer.unread / self._config.speed
        request.last_text_at = -math.inf if text_buffer.has_ended else text_buffer.last_text_at

    def retire(self) -> Part | FlushPoint:
        """Take the head of the queue, and keep its speech if all of that was made."""
        item = self.queue.popleft()
        if isinstance(item, Part):
            self._has_retired = True
            task = self._request.tasks.popleft()
            item.timings.audio_s = task.sent / self._request.sample_rate
            if task.steps and task.steps.reason:
                item.timings.steps = task.synthesis_input.steps
                item.timings.steps_reason = task.steps.reason.value
            if task.alignment and task.synth.passes and not task.job and not task.error:
                speech = task.audio[: task.alignment.length]
                owner, voice = self._config.owner, self._request.voice.info.name
                self._cache.put(owner, voice, task.synthesis_input, speech, task.alignment)
        return item

    def _has_room(self) -> bool:
        request = self._request
        has_sounded = self._has_retired or any(task.sent for task in request.tasks)
        # Later segments would only compete with a first sound that is moments away.
        is_about_to_sound = request.is_head and not (
            has_sounded or request.voice.info.streams_by_clause
        )
        in_synthesis = sum(task.job is not None for task in request.tasks)
        most = 1 if is_about_to_sound else MAX_IN_SYNTHESIS
        return in_synthesis < most and len(self.queue) < MAX_QUEUED

    def _submit(self, text_segment: TextSegment) -> Part:
        config, request = self._config, self._request
        counts, steps = self._step_rules.plan(
            characters=len(text_segment.spoken_text),
            max_steps=request.voice.info.max_steps if text_segment.words else 0,
            pinned=config.steps,
            is_batch=config.is_batch,
        )
        synthesis_input = SynthesisInput(
            words=tuple(word.spoken_word for word in text_segment.words),
            variant=config.variant,
            speed=min(max(config.speed * text_segment.rate, SLOWEST), FASTEST),
            variation=config.variation,
            seed=config.seed,
            language=config.language,
            steps=counts[0],
        )
        synthesis_input, ready = (
            self._look_up(synthesis_input, counts)
            if text_segment.words
            else (synthesis_input, _NO_SPEECH)
        )
        if ready and steps:
            steps.reason = StepReason.CACHED
        task = QueuedSegment(
            request=request,
            synthesis_input=synthesis_input,
            job=None if ready else request.voice.start(synthesis_input),
            # Silent markup foretells nothing.
            characters=min(len(text_segment.text), len(text_segment.spoken_text))
            / synthesis_input.speed,
            pause=self._pause_ms(text_segment) * request.sample_rate // 1000,
            submitted_at=now(),
            steps=steps,
        )
        if ready:
            task.receive(ready)
        request.add(task)
        was_cached = bool(ready and text_segment.words)
        timings = SegmentTimings(
            self._reading, task.submitted_at, task.synth, text_segment.text, was_cached
        )
        return Part(text_segment, task, timings)

    def _pause_ms(self, text_segment: TextSegment) -> int:
        given_ms, self._usual_pause_ms = self._usual_pause_ms, 0
        if text_segment.pause_ms is None:
            self._usual_pause_ms = (
                _SENTENCE_PAUSES[text_segment.ending] * self._config.sentence_pause_ms
            )
            return self._usual_pause_ms
        # A break that comes after its sentence has gone counts the pause which that was given.
        return (
            text_segment.pause_ms
            if text_segment.words
            else max(text_segment.pause_ms - given_ms, 0)
        )

    def _look_up(
        self, synthesis_input: SynthesisInput, counts: Sequence[int]
    ) -> tuple[SynthesisInput, AudioChunk | None]:
        for count in reversed(counts):
            candidate = replace(synthesis_input, steps=count)
            if chunk := self._cache.get(
                self._config.owner, self._request.voice.info.name, candidate
            ):
                return candidate, chunk
        return synthesis_input, None
