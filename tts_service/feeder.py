"""Keeps a turn's lane supplied: text becomes tasks, a bounded number ahead of the listener."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tts_service.cache import SegmentCache
from tts_service.engines.protocol import Outline, Piece, Script
from tts_service.intake import Intake
from tts_service.scheduler.lanes import Lane, StepReason, Task
from tts_service.scheduler.step_rules import StepRules
from tts_service.timings import SegmentTimings, Stage, now
from tts_service.values import FASTEST, SLOWEST, Ending, FlushPoint, Passage, TurnConfig

MAX_QUEUED = 8
MAX_IN_SYNTHESIS = 3
_SENTENCE_PAUSES = {Ending.NONE: 0, Ending.CLAUSE: 0, Ending.SENTENCE: 1, Ending.PARAGRAPH: 2}
_NO_SPEECH = Piece(np.zeros(0, np.float32), Outline(0))


@dataclass(frozen=True, slots=True)
class Part:
    """A passage, and the task that holds its audio."""

    passage: Passage
    task: Task
    timings: SegmentTimings


class Feeder:
    def __init__(
        self,
        intake: Intake,
        lane: Lane,
        config: TurnConfig,
        cache: SegmentCache,
        step_rules: StepRules,
    ) -> None:
        self.queue: deque[Part | FlushPoint] = deque()
        self.next_timer = math.inf
        """When `top_up` may find more to do although nothing else has happened."""
        self._intake = intake
        self._lane = lane
        self._config = config
        self._cache = cache
        self._step_rules = step_rules
        self._has_retired = False
        self._usual_pause_ms = 0
        self._reading = Stage()

    def top_up(self) -> None:
        intake, lane = self._intake, self._lane
        self.next_timer = math.inf
        while self._has_room() and not intake.is_drained:
            moment = now()  # Just one, or a timer could fall between reading and setting it.
            runway = math.inf if lane.terms.is_batch else lane.runway(moment)
            with self._reading.timed():
                item = intake.read(moment, runway)
            if item is not None:
                self.queue.append(self._submit(item) if isinstance(item, Passage) else item)
            if not intake.is_preparing:
                self._reading = Stage()
            if item is None:
                is_shrinking = lane.listener.clock.is_running(moment) or not runway
                self.next_timer = intake.next_timer(moment, runway if is_shrinking else math.inf)
                break
        lane.held_characters = intake.unread / self._config.speed
        lane.last_text_at = -math.inf if intake.has_ended else intake.last_text_at

    def retire(self) -> Part | FlushPoint:
        """Take the head of the queue, and keep its speech if all of that was made."""
        item = self.queue.popleft()
        if isinstance(item, Part):
            self._has_retired = True
            task = self._lane.tasks.popleft()
            item.timings.audio_s = task.sent / self._lane.sample_rate
            if task.steps and task.steps.reason:
                item.timings.steps = task.script.steps
                item.timings.steps_reason = task.steps.reason.value
            if task.outline and task.synth.passes and not task.job and not task.error:
                speech = task.audio[: task.outline.length]
                owner, voice = self._config.owner, self._lane.voice.info.name
                self._cache.put(owner, voice, task.script, speech, task.outline)
        return item

    def _has_room(self) -> bool:
        lane = self._lane
        has_sounded = self._has_retired or any(task.sent for task in lane.tasks)
        # Later segments would only compete with a first sound that is moments away.
        is_about_to_sound = lane.has_floor and not (
            has_sounded or lane.voice.info.streams_by_clause
        )
        in_synthesis = sum(task.job is not None for task in lane.tasks)
        most = 1 if is_about_to_sound else MAX_IN_SYNTHESIS
        return in_synthesis < most and len(self.queue) < MAX_QUEUED

    def _submit(self, passage: Passage) -> Part:
        config, lane = self._config, self._lane
        counts, steps = self._step_rules.plan(
            characters=len(passage.spoken_text),
            max_steps=lane.voice.info.max_steps if passage.words else 0,
            pinned=config.steps,
            is_batch=config.is_batch,
        )
        script = Script(
            sayings=tuple(word.saying for word in passage.words),
            variant=config.variant,
            speed=min(max(config.speed * passage.rate, SLOWEST), FASTEST),
            variation=config.variation,
            seed=config.seed,
            language=config.language,
            steps=counts[0],
        )
        script, ready = self._look_up(script, counts) if passage.words else (script, _NO_SPEECH)
        if ready and steps:
            steps.reason = StepReason.CACHED
        task = Task(
            lane=lane,
            script=script,
            job=None if ready else lane.voice.start(script),
            # Silent markup foretells nothing.
            characters=min(len(passage.text), len(passage.spoken_text)) / script.speed,
            pause=self._pause_ms(passage) * lane.sample_rate // 1000,
            submitted_at=now(),
            steps=steps,
        )
        if ready:
            task.receive(ready)
        lane.add(task)
        was_cached = bool(ready and passage.words)
        timings = SegmentTimings(
            self._reading, task.submitted_at, task.synth, passage.text, was_cached
        )
        return Part(passage, task, timings)

    def _pause_ms(self, passage: Passage) -> int:
        given_ms, self._usual_pause_ms = self._usual_pause_ms, 0
        if passage.pause_ms is None:
            self._usual_pause_ms = _SENTENCE_PAUSES[passage.ending] * self._config.sentence_pause_ms
            return self._usual_pause_ms
        # A break that comes after its sentence has gone counts the pause which that was given.
        return passage.pause_ms if passage.words else max(passage.pause_ms - given_ms, 0)

    def _look_up(self, script: Script, counts: Sequence[int]) -> tuple[Script, Piece | None]:
        for count in reversed(counts):
            candidate = replace(script, steps=count)
            if piece := self._cache.get(self._config.owner, self._lane.voice.info.name, candidate):
                return candidate, piece
        return script, None
