"""The event loop of the simulation, with its stand-ins for `Workers` and `TurnDriver`."""

import heapq
import itertools
import math
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import cast

from tts_service.audio.types import Encoding
from tts_service.engines.protocol import AudioChunk
from tts_service.errors import TurnError
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.pipeline.state import Announce, Finish, Retire, Speak, Start, TurnState, Wait
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.device import Batch
from tts_service.scheduler.request import Request
from tts_service.scheduler.scheduler import Scheduler
from tts_service.tools.simulation.calls import Call, options, sentence
from tts_service.tools.simulation.voices import RATE, FakeJob, FakeVoice

_TIMER_LAG_S = 1e-6
"""Real timers are never early. Without this, rounding could make one fire for ever."""
MP3_COST = 0.02
"""CPU seconds to encode a second of audio: several times the real cost, so that it matters."""
_WARM_UP_AT = -1_000.0


@dataclass(frozen=True, slots=True)
class Pass:
    """The record of one batch."""

    batch: Batch
    calls: Sequence[Call]
    ended_at: float

    @property
    def started_at(self) -> float:
        return self.batch.started_at


class Simulation:
    """One replica at time zero, warmed up for `voices`. Each pass's cost varies by 10%."""

    def __init__(
        self,
        config: SchedulerConfig,
        *voices: FakeVoice,
        seed: int = 0,
        cache_bytes: int = 0,
        limits: Limits | None = None,
    ) -> None:
        self.scheduler = Scheduler(config, self._on_work)
        self.cache = SegmentCache(cache_bytes)
        self.limits = limits or Limits()
        self.now = _WARM_UP_AT
        self.passes: list[Pass] = []
        self.callers: dict[Call, Caller] = {}
        """Those of the calls that are open."""
        self._calls: dict[Request, Call] = {}
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._cancelled: set[int] = set()
        self._timer = Timer(self, self._dispatch)
        self._jitter, self._words = Random(seed), Random(seed)
        for voice, seconds in itertools.product(voices, (1.0, 4.0)):
            self.run([Call(voice, self.now, [seconds])])
        for voice in voices:  # Where work items have one size, only batches show the fixed cost.
            if voice.info.is_autoregressive:
                self.run([Call(voice, self.now, [1.0], options(is_batch=True)) for _ in range(8)])
        self.passes.clear()
        self.now = 0.0

    def run(self, calls: Sequence[Call] = (), until: float = math.inf) -> Sequence[Call]:
        """Add the calls, and go on until the given time or until nothing more can happen."""
        for call in calls:
            texts = [s if isinstance(s, str) else sentence(s, self._words) for s in call.sentences]
            self.at(call.at, partial(self._open, call, texts))
        while self._events and self._events[0][0] <= until:
            moment, event, action = heapq.heappop(self._events)
            if event in self._cancelled:
                self._cancelled.remove(event)
            else:
                self.now = moment
                action()
        return calls

    def at(self, moment: float, action: Callable[[], None]) -> int:
        """Schedule an action, and return its id. Those of one moment run in the order given."""
        assert moment >= self.now, "the simulation is past that moment"
        heapq.heappush(self._events, (moment, event := next(self._order), action))
        return event

    def cancel(self, event: int) -> None:
        self._cancelled.add(event)

    def _open(self, call: Call, sentences: Sequence[str]) -> None:
        try:
            self.callers[call] = caller = Caller(self, call, sentences)
            self._calls[caller.turn.request] = call
        except TurnError as error:
            call.outcome, call.error, call.ended_at = error.reason, error, self.now

    def _on_work(self, urgent: bool) -> None:
        if urgent:
            self._dispatch()
        else:
            self._timer.set(self.now)

    def _dispatch(self) -> None:
        for batch in self.scheduler.schedule(self.now):
            voice = cast(FakeVoice, batch.voice)
            ends_at = self.now + voice.seconds(batch.work_items) * self._jitter.uniform(0.9, 1.1)
            for job in cast(Sequence[FakeJob], batch.jobs):
                job.is_running = True
            calls = [self._calls[segment.request] for segment in batch.segments]
            self.passes.append(Pass(batch, calls, ends_at))
            self.at(ends_at, partial(self._finish, batch))
        self._timer.set(self.scheduler.wake_at + _TIMER_LAG_S)

    def _finish(self, batch: Batch) -> None:
        outcome: Sequence[AudioChunk] | Exception
        try:
            outcome = batch.voice.advance(batch.jobs, batch.threads)
        except RuntimeError as error:
            outcome = error
        for job in cast(Sequence[FakeJob], batch.jobs):
            job.is_running = False
        self.scheduler.finish(batch, outcome, batch.started_at, self.now)


class Timer:
    """An action that is scheduled for one moment at most."""

    def __init__(self, simulation: Simulation, action: Callable[[], None]) -> None:
        self._simulation, self._action = simulation, action
        self._moment, self._event = math.inf, 0

    def set(self, moment: float) -> None:
        if moment == self._moment:
            return
        if self._moment < math.inf:
            self._simulation.cancel(self._event)
        self._moment = moment
        if moment < math.inf:
            self._event = self._simulation.at(moment, self._fire)

    def _fire(self) -> None:
        self._moment = math.inf
        self._action()


class Caller:
    """Plays one call's script against a `TurnState`."""

    def __init__(self, simulation: Simulation, call: Call, sentences: Sequence[str]) -> None:
        self.call = call
        self._simulation = simulation
        self._timer = Timer(simulation, self._poll)
        self.turn = TurnState(
            call.config,
            call.voice,
            simulation.scheduler,
            simulation.cache,
            simulation.limits,
            wake=self._wake,
            stopwatch=lambda: simulation.now,
            now=simulation.now,
        )
        self._written: list[tuple[int, float]] = []
        """The length of the text after each message, and the time of that message."""
        self._segment_written_at = -math.inf
        self._is_encoding = False
        call.listener.on_time_s = call.on_time_s
        call.listener.not_before = call.at + call.config.start_delay_ms / 1000

        messages = _messages(call, sentences)
        for (delay, text), (next_delay, _) in itertools.pairwise([*messages, (math.inf, "")]):
            flush = delay < next_delay < math.inf and not call.word_delay
            self._after(delay, partial(self._write, text, flush, end=next_delay == math.inf))
        for paused_at, resumed_at in call.pauses:
            self._after(paused_at, partial(self._set_paused, True))
            self._after(resumed_at, partial(self._set_paused, False))
        if call.config.timeout_s < math.inf:
            self._after(call.config.timeout_s, partial(self._close, "timed out"))
        if call.cancel_after < math.inf:
            self._after(call.cancel_after, partial(self._close, "cancelled"))
        self._after(0.0, self._wake)  # Its first poll follows the text that came with the config.

    def _wake(self) -> None:
        self._timer.set(self._simulation.now)

    def report_playback(self, played_s: float, paused: bool) -> None:
        self.turn.on_playback(played_s, paused, self._simulation.now)
        self._wake()

    def _after(self, delay: float, action: Callable[[], None]) -> None:
        def unless_ended() -> None:
            if not self.call.outcome:
                action()

        self._simulation.at(self.call.at + delay, unless_ended)

    def _write(self, text: str, flush: bool, end: bool) -> None:
        now = self._simulation.now
        self.call.text += text
        self._written.append((len(self.call.text), now))
        try:
            self.turn.on_text(text, now)
            if flush:
                self.turn.on_flush(now)
            if end:
                self.turn.on_end()
        except TurnError as error:
            self.turn.on_error(error)
        self._wake()

    def _set_paused(self, paused: bool) -> None:
        listener, now = self.call.listener, self._simulation.now
        listener.set_paused(paused, now)
        self.report_playback(listener.played_s(now), paused)

    def _poll(self) -> None:
        call, now = self.call, self._simulation.now
        while not (call.outcome or self._is_encoding):
            if call.listener.received_s >= call.stops_reading_after:
                return
            try:
                action = self.turn.poll(now)
            except (TurnError, RuntimeError) as error:
                self._close(error.reason if isinstance(error, TurnError) else "failed", error)
                return
            match action:
                case Wait():
                    self._timer.set(action.until + _TIMER_LAG_S)
                    return
                case Start() if call.follows:
                    call.listener.follow(call.follows.listener)
                case Announce():
                    _, at = self._written[bisect_left(self._written, (action.text.end,))]
                    self._segment_written_at = at
                case Speak() if call.config.encoding is Encoding.MP3:
                    self._encode(action)
                case Speak():
                    self._hear(action)
                case Retire():
                    call.segments.append(action.timings)
                case Finish():
                    self._close("finished")

    def _encode(self, action: Speak) -> None:
        def send() -> None:
            self._is_encoding = False
            self.turn.on_encoded(len(action.samples), cpu_s)
            self._hear(action)
            self._wake()

        self._is_encoding, cpu_s = True, MP3_COST * len(action.samples) / RATE
        self._after(self._simulation.now - self.call.at + cpu_s, send)

    def _hear(self, action: Speak) -> None:
        call, now = self.call, self._simulation.now
        call.first_audio_at = min(call.first_audio_at, now)
        call.listener.receive(action.samples, self._segment_written_at, now)
        self._segment_written_at = -math.inf  # No gap inside a segment is excused.

    def _close(self, outcome: str, error: Exception | None = None) -> None:
        call, now = self.call, self._simulation.now
        call.outcome, call.error, call.ended_at = outcome, error, now
        call.segments += self.turn.close(now)
        self._timer.set(math.inf)
        del self._simulation.callers[call]


def _messages(call: Call, sentences: Sequence[str]) -> list[tuple[float, str]]:
    """Each piece of a call's text, after its delay."""
    messages, delay = [], 0.0
    for text, earliest in zip(
        sentences, itertools.chain(call.text_delays, itertools.repeat(0.0)), strict=False
    ):
        delay = max(delay, earliest)
        for piece in re.findall(r"\S+\s*", f"{text} ") if call.word_delay else [f"{text} "]:
            messages.append((delay, piece))
            delay += call.word_delay
    return messages
