"""The real policy on a simulated clock, with voices that only pretend to compute.

A simulated caller keeps its own account of what it hears, so that no test has to take the
scheduler's word for a gap.
"""

import heapq
import itertools
import math
import random
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from tts_service.engines.protocol import STEP, Alignment, AudioChunk, VoiceInfo, WorkItem
from tts_service.errors import TurnError
from tts_service.scheduler import ordering
from tts_service.scheduler.request import QueuedSegment, SchedulingParams
from tts_service.scheduler.scheduler import Scheduler
from tts_service.scheduler.step_rules import StepRules

RATE = 100
CLIENT_BUFFER_S = 0.04
SECONDS_PER_CHARACTER = 0.07


@dataclass(frozen=True)
class FakeScript:
    first: int
    length: int
    is_poisoned: bool
    steps: int = 0


class FakeJob:
    """Reads its text, then yields chunks. Each sample holds its position in the turn."""

    def __init__(self, voice, synthesis_input):
        self.first, self.length, self.is_poisoned = (
            synthesis_input.first,
            synthesis_input.length,
            synthesis_input.is_poisoned,
        )
        self.made, self.is_read = 0, False
        self.sizes = itertools.chain(voice.chunks, itertools.repeat(voice.chunks[-1]))
        self.size = min(next(self.sizes), self.length)

    def upcoming(self):
        chunk = [WorkItem("chunk", self.size)] if self.size else []
        return chunk if self.is_read else [WorkItem("text", self.length), *chunk]

    def step(self):
        if not self.is_read:
            self.is_read = True
            return AudioChunk(np.zeros(0, np.float32), Alignment(self.length))
        samples = np.arange(self.size, dtype=np.float32) + self.first + self.made
        self.made += self.size
        self.size = min(next(self.sizes), self.length - self.made)
        return AudioChunk(samples)


class FakeStepJob(FakeJob):
    """Refines the whole segment step by step, and only then has audio."""

    def __init__(self, voice, synthesis_input):
        super().__init__(voice, synthesis_input)
        self.steps_left = synthesis_input.steps

    def upcoming(self):
        decode = [] if self.made else [WorkItem("decode", self.length)]
        return [WorkItem(STEP, self.length)] * self.steps_left + decode

    def step(self):
        self.is_read = True
        if self.steps_left:
            self.steps_left -= 1
            return AudioChunk(np.zeros(0, np.float32))
        self.made = self.length
        return AudioChunk(
            np.arange(self.length, dtype=np.float32) + self.first, Alignment(self.length)
        )


class FakeVoice:
    def __init__(self, name, fixed_s, per_audio_s, chunks=(12, 24, 48, 64), **info):
        self.info = VoiceInfo(name, "fake", RATE, ("en",), **info)
        self.fixed_s, self.per_audio_s, self.chunks = fixed_s, per_audio_s, chunks

    def seconds(self, work_items):
        share = 0.1 if work_items[0].kind == "text" else 0.9
        return self.fixed_s + share * self.per_audio_s * sum(q.size for q in work_items) / RATE

    def start(self, synthesis_input):
        return FakeJob(self, synthesis_input)

    def advance(self, jobs, threads=1):
        if any(job.is_poisoned and job.is_read for job in jobs):
            raise RuntimeError("poisoned")
        return [job.step() for job in jobs]


class FakeStepVoice(FakeVoice):
    """`fixed_s` and `per_audio_s` are for one step. Decoding costs as much as one more."""

    def __init__(self, name, fixed_s, per_audio_s, max_batch=8):
        info = {"max_steps": 32, "max_batch": max_batch, "model": name}
        super().__init__(name, fixed_s, per_audio_s, **info)

    def seconds(self, work_items):
        return (
            self.fixed_s + self.per_audio_s * sum(work_item.size for work_item in work_items) / RATE
        )

    def start(self, synthesis_input):
        return FakeStepJob(self, synthesis_input)


def step_voice():
    """A real-time factor of 0.032 at 16 steps for a 5 s sentence, a fifth of it fixed."""
    per_pass = 0.032 * 5 / 17
    return FakeStepVoice("steps", fixed_s=0.2 * per_pass, per_audio_s=0.8 * per_pass / 5)


def cpu_voice(**info):
    return FakeVoice("cpu", fixed_s=0.002, per_audio_s=0.08, **info)


def gpu_voice(**info):
    return FakeVoice("gpu", fixed_s=0.008, per_audio_s=0.002, max_batch=32, **info)


def long_voice(**info):
    """Makes a whole clause in each work item, not much faster than real time."""
    return FakeVoice("long", fixed_s=0.05, per_audio_s=0.35, chunks=(200,), **info)


@dataclass(eq=False)
class Call:
    voice: FakeVoice
    at: float
    sentences: list
    """Seconds of speech in each."""
    text_delays: list = field(default_factory=list)
    """When each sentence arrives, counted from `at`. Missing: at once."""
    params: SchedulingParams = field(default_factory=SchedulingParams)
    ordering: object = None
    cancel_after: float = math.inf
    stops_reading_after: float = math.inf
    """In seconds of audio."""
    is_poisoned: bool = False
    steps: int = 0

    tasks: list = field(default_factory=list)
    outcome: str = ""
    error: Exception = None
    first_audio_at: float = None
    ended_at: float = None
    gaps: int = 0
    most_lead: float = 0.0
    most_unsent: float = 0.0
    heard: list = field(default_factory=list)

    @property
    def first_sound(self):
        return self.first_audio_at - self.at

    @property
    def lengths(self):
        return [round(seconds * RATE) for seconds in self.sentences]


class Caller:
    """Does for one call what a turn does for a real one."""

    def __init__(self, world, call):
        self.world, self.call = world, call
        self.held, self.arrived, self.submitted = deque(), 0, 0
        self.plays_until = None
        self.request = None

    def open(self):
        world, call = self.world, self.call
        try:
            self.request = world.policy.open(
                call.voice, call.params, call.ordering, None, world.now
            )
        except TurnError as error:
            call.outcome, call.error = error.reason, error
            return
        world.callers[self.request] = self
        delays = itertools.chain(call.text_delays, itertools.repeat(0.0))
        for length, delay in zip(call.lengths, delays, strict=False):
            if delay:
                world.at(call.at + delay, lambda length=length: self.receive_text(length))
            else:
                self.receive_text(length, step=False)
        if call.cancel_after < math.inf:
            world.at(call.at + call.cancel_after, lambda: self.close("cancelled"))
        if call.ordering:
            self.check_for_missing_index()
        self.step()

    def receive_text(self, length, step=True):
        self.held.append(length)
        self.arrived += 1
        is_open = self.arrived < len(self.call.sentences)
        self.request.last_text_at = self.world.now if is_open else -math.inf
        if step:
            self.step()

    def check_for_missing_index(self):
        if self.call.outcome or self.request.is_head:
            return
        if self.world.now >= ordering.gives_up_at(self.request):
            self.close("INDEX_MISSING", ordering.missing_index(self.request))
        else:
            self.world.at(self.world.now + 0.5, self.check_for_missing_index)

    def step(self):
        call, request = self.call, self.request
        if call.outcome:
            return
        self.top_up()
        if request.tasks and not request.admitted:
            try:
                self.world.policy.admit(request, self.world.now)
            except TurnError as error:
                self.close(error.reason, error)
                return
        while (
            request.is_head and request.tasks and len(call.heard) < call.stops_reading_after * RATE
        ):
            task = request.tasks[0]
            if task.error:
                self.close("failed", task.error)
                return
            if task.unsent_s:
                self.hear(task)
            if not task.is_sent:
                break
            request.tasks.popleft()
            self.top_up()
        call.most_unsent = max(call.most_unsent, request.unsent_s)
        if len(call.heard) == sum(call.lengths):
            self.close("finished")

    def top_up(self):
        request, call = self.request, self.call
        while self.held and len(request.tasks) < (3 if call.heard or not request.is_head else 1):
            length = self.held.popleft()
            characters = length / RATE / SECONDS_PER_CHARACTER
            counts, steps = self.world.step_rules.plan(
                round(characters), call.voice.info.max_steps, call.steps, call.params.is_batch
            )
            synthesis_input = FakeScript(self.submitted, length, call.is_poisoned, counts[0])
            job = call.voice.start(synthesis_input)
            call.tasks.append(
                QueuedSegment(request, synthesis_input, job, characters, 0, self.world.now, steps)
            )
            request.add(call.tasks[-1])
            self.submitted += length
        request.held_characters = sum(self.held) / RATE / SECONDS_PER_CHARACTER

    def hear(self, task):
        call, now = self.call, self.world.now
        if self.plays_until is None:
            call.first_audio_at = now
            self.plays_until = max(now + CLIENT_BUFFER_S, call.at + call.params.start_delay_s)
        elif now > self.plays_until:
            text_was_late = task.sent == 0 and task.submitted_at > self.plays_until - 0.2
            call.gaps += not (text_was_late and call.text_delays)
            self.plays_until = now + CLIENT_BUFFER_S
        samples = self.request.send(task, task.made, now)
        call.heard.extend(samples)
        self.plays_until += len(samples) / RATE
        call.most_lead = max(call.most_lead, self.plays_until - now)

    def close(self, outcome, error=None):
        world, call = self.world, self.call
        if call.outcome:
            return
        call.outcome, call.error, call.ended_at = outcome, error, world.now
        world.policy.close(self.request, world.now, may_retry=outcome == "OVERLOADED")
        del world.callers[self.request]
        for request in list(self.request.listener.requests.values()):
            if request in world.callers:
                world.callers[request].step()


class World:
    def __init__(self, slots, *voices, seed=0, first_audio_s=0.1, step_rules=None):
        self.step_rules = step_rules or StepRules()
        self.slots = slots if isinstance(slots, dict) else {"cpu": slots}
        self.policy = Scheduler(self.slots, first_audio_s)
        self.now = 0.0
        self.callers = {}
        self.passes = []
        """Each with the calls in it and the time at which it ended."""
        self.most_running = dict.fromkeys(self.slots, 0)
        self._running = dict.fromkeys(self.slots, 0)
        self._events, self._order = [], itertools.count()
        self._random = random.Random(seed)
        self._wake_at = math.inf
        for voice, seconds in itertools.product(voices, (1, 4)):
            self.run([Call(voice, self.now, [seconds])])
        self.passes.clear()
        self.now = 0.0

    def at(self, moment, action):
        heapq.heappush(self._events, (moment, next(self._order), action))

    def run(self, calls=(), until=math.inf):
        for call in calls:
            self.at(call.at, Caller(self, call).open)
        while self._events and self._events[0][0] <= until:
            self.now, _, action = heapq.heappop(self._events)
            action()
            self._dispatch()
        return calls

    def request_of(self, call):
        return next(request for request, caller in self.callers.items() if caller.call is call)

    def _dispatch(self):
        for run in self.policy.take(self.now):
            device = run.voice.info.device
            self._running[device] += 1
            self.most_running[device] = max(self.most_running[device], self._running[device])
            seconds = run.voice.seconds(run.work_items) * self._random.uniform(0.9, 1.1)
            calls = [self.callers[task.request].call for task in run.tasks]
            self.passes.append((run, calls, self.now + seconds))
            self.at(self.now + seconds, lambda run=run, s=seconds: self._finish(run, s))
        if self.policy.wake_at not in (math.inf, self._wake_at):
            self._wake_at = self.policy.wake_at
            self.at(self._wake_at + 1e-6, lambda: None)

    def _finish(self, run, seconds):
        self._running[run.voice.info.device] -= 1
        try:
            outcome = run.voice.advance(run.jobs)
        except RuntimeError as error:
            outcome = error
        self.policy.finish(run, outcome, self.now - seconds, self.now)
        for task in run.tasks:
            if caller := self.callers.get(task.request):
                caller.step()


MEAN_TURN_S = 2.5 * 6


def poisson_calls(voice, audio_per_second, duration, seed, paced_share=0.0):
    """Turns of one to four sentences of 2 to 10 s, some with text at a language model's pace."""
    rng, calls, at = random.Random(seed), [], 0.0
    while (at := at + rng.expovariate(audio_per_second / MEAN_TURN_S)) < duration:
        sentences = [rng.uniform(2, 10) for _ in range(rng.randint(1, 4))]
        delays = [0.0, *itertools.accumulate(seconds / 8 for seconds in sentences[1:])]
        calls.append(Call(voice, at, sentences, delays if rng.random() < paced_share else []))
    return calls


def p95(values):
    return float(np.percentile(list(values), 95))
