"""Runs a `TurnState` on asyncio: the clock, the waiting, the encoder and the turn's report."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable
from typing import Any

from tts_service.audio.encoder import Encoder
from tts_service.engines.protocol import Voice
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.pipeline.config import TurnConfig
from tts_service.pipeline.events import (
    Audio,
    Event,
    Finished,
    Flushed,
    Segment,
    SegmentEnd,
    Started,
    TimedPhoneme,
    TimedWord,
)
from tts_service.pipeline.state import (
    Announce,
    Finish,
    Flush,
    Retire,
    Speak,
    Start,
    TurnState,
    Wait,
)
from tts_service.scheduler.workers import Workers
from tts_service.telemetry.report import TurnReport
from tts_service.telemetry.timings import now


class TurnDriver:
    """One turn. Give it text from any task, iterate over `events`, and then `close` it."""

    def __init__(
        self,
        config: TurnConfig,
        voice: Voice[Any],
        workers: Workers,
        cache: SegmentCache,
        limits: Limits,
        report: TurnReport,
    ) -> None:
        self._config = config
        self._voice = voice.info
        self._report = report
        self._encoders = workers.encoders
        self._awaited, self._awaited_since = "", 0.0
        self._changed = asyncio.Event()
        self._encoder = Encoder(config.encoding, voice.info.sample_rate, config.sample_rate)
        self._state = TurnState(
            config,
            voice,
            workers.scheduler,
            cache,
            limits,
            wake=self._changed.set,
            stopwatch=now,
            now=now(),
        )
        self._segments = 0
        follows_another = config.ordering is not None and config.ordering.index > 0
        report.configured(
            voice.info,
            config.encoding,
            config.sample_rate,
            is_batch=self._state.request.params.is_batch,
            asked_to_wait=follows_another or config.start_delay_ms > 0,
        )

    def write(self, text: str) -> None:
        self._state.on_text(text, now())
        self._changed.set()

    def flush(self) -> None:
        self._state.on_flush(now())
        self._changed.set()

    def end(self) -> None:
        self._state.on_end()
        self._changed.set()

    def report_playback(self, played_ms: int, paused: bool) -> None:
        self._state.on_playback(played_ms / 1000, paused, now())
        self._changed.set()

    def fail(self, error: Exception) -> None:
        """Make `events` raise `error`."""
        self._state.on_error(error)
        self._changed.set()

    def close(self) -> None:
        """Free the turn's share of the slots, and let the next call under its key speak."""
        self._note_wait("")
        for timings in self._state.close(now()):
            self._report.add_segment(timings)

    async def events(self) -> AsyncGenerator[Event]:
        """The turn's events. It advances only as fast as they are taken."""
        encoder, report = self._encoder, self._report
        while True:
            self._changed.clear()
            action = self._state.poll(now())
            self._note_wait(action.awaited if isinstance(action, Wait) else "")
            match action:
                case Wait():
                    await self._wait(action.until)
                case Speak():
                    timings = action.timings
                    with timings.encode.timed():
                        audio = await self._speak(action)
                    if audio:
                        with timings.send.timed():
                            sent_at = now()
                            yield audio
                            report.add_chunk(timings, sent_at, audio.end_ms)
                case Start():
                    report.started()
                    yield self._started()
                case Announce():
                    yield self._segment(action)
                case Retire():
                    report.add_segment(action.timings)
                    if self._voice.is_autoregressive:
                        end_ms = encoder.written_samples * 1000 // self._voice.sample_rate
                        yield SegmentEnd(self._segments - 1, end_ms)
                    await asyncio.sleep(0)  # A run of cached segments would hold the loop.
                case Flush():
                    if audio := await self._encode(encoder.flush):
                        yield audio
                    yield Flushed(action.text_end, encoder.playable_ms)
                    await asyncio.sleep(0)
                case Finish():
                    if audio := await self._encode(encoder.finish):
                        yield audio
                    first_audio_ms = 1000 * (report.first_audio_s or 0.0)
                    yield Finished(encoder.written_ms, first_audio_ms, 1000 * report.compute_s)
                    return

    async def _wait(self, until: float) -> None:
        loop = asyncio.get_running_loop()
        timer = loop.call_later(until - now(), self._changed.set) if until < math.inf else None
        try:
            await self._changed.wait()
        finally:
            if timer:
                timer.cancel()

    def _note_wait(self, awaited: str) -> None:
        """Consecutive waits for one thing make one span."""
        if awaited != self._awaited:
            if self._awaited:
                self._report.add_wait(self._awaited, self._awaited_since)
            self._awaited, self._awaited_since = awaited, now()

    async def _speak(self, action: Speak) -> Audio | None:
        encode, samples = self._encoder.encode, action.samples
        if self._encoder.is_cheap:
            return self._audio(encode(samples))
        data, cpu_s = await self._in_thread(lambda: encode(samples))
        action.timings.encode.add_cpu(cpu_s)
        self._state.on_encoded(len(samples), cpu_s)
        return self._audio(data)

    async def _encode(self, step: Callable[[], bytes]) -> Audio | None:
        return self._audio(step() if self._encoder.is_cheap else (await self._in_thread(step))[0])

    async def _in_thread(self, step: Callable[[], bytes]) -> tuple[bytes, float]:
        """What `step` returns, and its CPU time."""

        def timed() -> tuple[bytes, float]:
            before_s = time.thread_time()
            return step(), time.thread_time() - before_s

        return await asyncio.get_running_loop().run_in_executor(self._encoders, timed)

    def _audio(self, data: bytes) -> Audio | None:
        return Audio(data, self._encoder.playable_ms) if data else None

    def _started(self) -> Started:
        config, name = self._config, self._voice.name
        voice = f"{name}#{config.variant}" if config.variant else name
        return Started(voice, config.encoding, config.sample_rate, self._report.trace_id)

    def _segment(self, segment: Announce) -> Segment:
        """Places a segment on the encoder's timeline, to which flushes add silence."""
        start = self._encoder.written_samples
        index, self._segments = self._segments, self._segments + 1

        def ms(sample: int) -> int:
            return (start + sample) * 1000 // self._voice.sample_rate

        if segment.alignment is None:
            return Segment(index, segment.text, ms(0), 0, segment.steps, ())
        spans = segment.alignment.word_spans
        phonemes = [
            tuple(TimedPhoneme(each.ipa, ms(each.start), ms(each.end)) for each in own)
            for own in segment.alignment.phonemes
        ] or [()] * len(spans)
        words = zip(segment.text.words, spans, phonemes, strict=bool(spans))
        timed = tuple(
            TimedWord(word, ms(first), ms(last), own) for word, (first, last), own in words
        )
        return Segment(index, segment.text, ms(0), ms(segment.length), segment.steps, timed)
