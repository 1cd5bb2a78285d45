"""One turn: text in, events out."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from typing import Any

from tts_service.audio.encoder import Encoder
from tts_service.engines.protocol import Voice
from tts_service.errors import TurnError
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.pipeline.config import TurnConfig
from tts_service.pipeline.events import Audio, Event, Finished, Flushed, Segment, Started, TimedWord
from tts_service.pipeline.prefetch import Part, Prefetcher
from tts_service.pipeline.text_buffer import TextBuffer
from tts_service.scheduler import ordering
from tts_service.scheduler.request import QueuedSegment, SchedulingParams
from tts_service.scheduler.workers import Workers
from tts_service.telemetry.report import TurnReport
from tts_service.telemetry.timings import now
from tts_service.text.types import FlushPoint

_SHORTEST_CHUNK_S, _LONGEST_CHUNK_S = 0.25, 1.0
_SHORTEST_LEAD_S = 0.1
"""A smaller `max_lead_ms` than this would leave no time to deliver the next chunk."""
_ADMISSION_WAIT_S = 0.015
"""A text is judged by its length if its end is right behind it. Tokens are not kept waiting for
their first clause, so that a refused turn can go elsewhere while that is still being written."""


class TurnDriver:
    """Give it text from anywhere on the event loop, iterate over `events`, then `close` it."""

    def __init__(
        self,
        config: TurnConfig,
        voice: Voice[Any],
        scheduler: Workers,
        cache: SegmentCache,
        limits: Limits,
        report: TurnReport,
    ) -> None:
        self._config = config
        self._limits = limits
        self._scheduler = scheduler
        self._rate = voice.info.sample_rate
        self._changed = asyncio.Event()
        self._text_buffer = TextBuffer(config, limits, voice.info.streams_by_clause, now())
        self._encoder = Encoder(config.encoding, self._rate, config.sample_rate)
        params = _params(config, scheduler.step_rules.floor)
        self._request = scheduler.open(voice, params, config.ordering, self._changed.set)
        self._prefetcher = Prefetcher(
            self._text_buffer, self._request, config, cache, scheduler.step_rules
        )
        self._error: Exception | None = None
        self._was_refused = self._is_closed = False
        self._segments = self._played_ms = 0
        self._moved_at = now()
        """When audio last went out, or playback last got further."""
        self._report = report
        report.configured(voice.info, config)

    def write(self, text: str) -> None:
        self._text_buffer.write(text, now())
        self._changed.set()

    def flush(self) -> None:
        self._text_buffer.flush(now())
        self._changed.set()

    def end(self) -> None:
        self._text_buffer.end()
        self._changed.set()

    def report_playback(self, played_ms: int, paused: bool) -> None:
        self._request.report(played_ms / 1000, paused, now())
        if (played_ms := min(played_ms, self._encoder.playable_ms)) > self._played_ms:
            self._played_ms, self._moved_at = played_ms, now()
        self._changed.set()

    def fail(self, error: Exception) -> None:
        """Make `events` raise `error`."""
        self._error = error
        self._changed.set()

    def close(self) -> None:
        """Free the turn's share of the slots, and let the next call under its key speak."""
        if not self._is_closed:
            self._is_closed = True
            while self._prefetcher.queue:
                self._retire()
            self._scheduler.close(self._request, may_retry=self._was_refused)

    async def events(self) -> AsyncGenerator[Event]:
        await self._wait_for_text(patience_s=_ADMISSION_WAIT_S)
        self._admit()
        await self._wait_for_text()
        await self._wait_for_the_floor()
        config, report = self._config, self._report
        report.started()
        self._moved_at = now()
        yield Started(self._voice_name(), config.encoding, config.sample_rate, report.trace_id)

        while item := await self._wait_for_text():
            steps = self._flush(item) if isinstance(item, FlushPoint) else self._speak(item)
            async for event in steps:
                yield event
            self._retire()
            await asyncio.sleep(0)  # A run of cached segments would otherwise keep the loop.

        if audio := await self._encode(self._encoder.finish):
            yield audio
        yield Finished(
            audio_ms=self._encoder.written_ms,
            first_audio_ms=1000 * (report.first_audio_s or 0.0),
            compute_ms=1000 * report.compute_s,
        )

    async def _wait_for_text(self, patience_s: float = math.inf) -> Part | FlushPoint | None:
        """The next thing to send. None once the text has ended, or `patience_s` after it began."""
        while True:
            self._refresh()
            if self._prefetcher.queue:
                return self._prefetcher.queue[0]
            gives_up_at = self._text_buffer.first_text_at + patience_s
            if self._text_buffer.is_drained or now() >= gives_up_at:
                return None
            quiet_since = max(
                self._text_buffer.last_text_at, self._request.listener.clock.underrun_at(now())
            )
            if now() >= (idle_at := quiet_since + self._limits.idle_s):
                raise self._limits.idle()
            await self._wait_for_the_caller(until=min(idle_at, gives_up_at))

    def _admit(self) -> None:
        try:
            self._scheduler.admit(self._request)
        except TurnError:
            self._was_refused = True
            raise

    async def _wait_for_the_floor(self) -> None:
        while not self._request.is_head:
            gives_up_at = ordering.gives_up_at(self._request)
            if now() >= gives_up_at:
                raise ordering.missing_index(self._request)
            await self._next_change(until=gives_up_at)
            self._refresh()

    async def _speak(self, part: Part) -> AsyncIterator[Event]:
        task = part.task
        # A paced listener gets smaller chunks, since each can take it that far past its lead.
        chunk_s = min(max(self._request.params.max_lead_s / 2, _SHORTEST_CHUNK_S), _LONGEST_CHUNK_S)
        most = int(self._rate * chunk_s)
        await self._wait_for_audio(task)
        yield self._describe(part)
        while not task.is_sent:
            samples = self._request.send(task, most, now()) * part.text_segment.volume
            with part.timings.encode.timed():
                audio = await self._encode(self._encoder.encode, samples)
            if audio:
                with part.timings.send.timed():
                    sent_at = self._moved_at = now()
                    yield audio
                    self._report.add_chunk(part.timings, sent_at, audio.end_ms)
            await self._wait_for_audio(task)

    def _retire(self) -> None:
        if isinstance(item := self._prefetcher.retire(), Part):
            self._report.add_segment(item.timings)

    async def _flush(self, point: FlushPoint) -> AsyncIterator[Event]:
        if audio := await self._encode(self._encoder.flush):
            yield audio
        yield Flushed(point.text_end, self._encoder.playable_ms)

    async def _wait_for_audio(self, task: QueuedSegment) -> None:
        """Until the task is sent whole, or has audio that `max_lead_ms` lets through."""
        clock = self._request.listener.clock
        while True:
            self._refresh()
            if task.error:
                raise task.error
            too_far_ahead_s = clock.lead(now()) - self._request.params.max_lead_s
            if task.is_sent or (task.unsent_s and too_far_ahead_s <= 0):
                return
            is_catching_up = task.unsent_s and not clock.paused
            wait = self._wait_for_the_caller if too_far_ahead_s > 0 else self._next_change
            await wait(until=now() + too_far_ahead_s if is_catching_up else math.inf)

    async def _encode(self, step: Callable[..., bytes], *samples: object) -> Audio | None:
        is_cheap = self._encoder.is_cheap
        data = step(*samples) if is_cheap else await asyncio.to_thread(step, *samples)
        return Audio(data, self._encoder.playable_ms) if data else None

    def _describe(self, part: Part) -> Segment:
        start, alignment = self._encoder.written_samples, part.task.alignment
        spans = alignment.word_spans if alignment else ()

        def ms(sample: int) -> int:
            return (start + sample) * 1000 // self._rate

        words = zip(part.text_segment.words, spans, strict=bool(spans))
        timed = tuple(TimedWord(word, ms(first), ms(last)) for word, (first, last) in words)
        self._segments += 1
        end_ms, steps = ms(len(part.task.audio)), part.task.synthesis_input.steps
        return Segment(self._segments - 1, part.text_segment, ms(0), end_ms, steps, timed)

    def _refresh(self) -> None:
        """Bring the scheduler up to date with the text, the listener and the time."""
        self._changed.clear()
        if self._error:
            raise self._error
        self._prefetcher.top_up()
        self._scheduler.notice(self._request)

    async def _wait_for_the_caller(self, until: float) -> None:
        """Like `_next_change`, but a listener who pauses cannot keep the turn for ever."""
        stalls_at = max(self._moved_at, self._text_buffer.last_text_at) + self._limits.stall_s
        if now() >= stalls_at:
            raise self._limits.stalled()
        await self._next_change(min(until, stalls_at))

    async def _next_change(self, until: float) -> None:
        delay = min(until, self._prefetcher.next_timer) - now()
        loop = asyncio.get_running_loop()
        timer = loop.call_later(delay, self._changed.set) if delay < math.inf else None
        try:
            await self._changed.wait()
        finally:
            if timer:
                timer.cancel()

    def _voice_name(self) -> str:
        name, variant = self._request.voice.info.name, self._config.variant
        return f"{name}#{variant}" if variant else name


def _params(config: TurnConfig, step_floor: int) -> SchedulingParams:
    max_lead_s = max(config.max_lead_ms / 1000, _SHORTEST_LEAD_S)
    return SchedulingParams(
        is_batch=config.is_batch,
        max_lead_s=max_lead_s if config.max_lead_ms else math.inf,
        start_delay_s=config.start_delay_ms / 1000,
        effort=max(config.steps / step_floor, 1.0),
    )
