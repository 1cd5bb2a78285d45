"""`Player`, which plays turns on a sound device."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from onset._async import AsyncTurn
from onset._device import DeviceError, OutputStream, check_device, open_device
from onset._events import Audio, Event, Finished, Segment, SegmentEnd, Started
from onset._jitter import SAMPLE_BYTES, JitterBuffer, PrebufferPolicy
from onset._sync import Turn
from onset._turn import BaseTurn
from onset.transport.spans import Interval

REPORT_EVERY_MS = 250
POLL_S = 0.01


@dataclass(frozen=True, slots=True)
class Played:
    """The result of playing a turn: how much was heard, and with what gaps."""

    played_ms: int
    text_heard: str
    interrupted: bool
    gaps: int
    """Silences that the network or the server caused. Waiting for text is not one."""
    gap_ms: int


class _Playing:
    """The playback state of one turn. The device's own thread calls `pull`."""

    def __init__(
        self, turn: BaseTurn, prebuffer: PrebufferPolicy, report: Callable[[int], object]
    ) -> None:
        self._turn = turn
        self._prebuffer = prebuffer
        self._report = report
        self._reported_ms = 0
        self._fading = False
        self._lock = threading.Lock()
        self._buffering, self._rendering = Interval(), Interval()
        turn._has_player = True
        self.buffer = JitterBuffer(1, prebuffer)  # Empty, until the turn says its rate.

    def feed(self, event: Event) -> None:
        with self._lock:
            match event:
                case Started(sample_rate_hz=rate):
                    self._buffering.mark()  # A turn holds this event until its first audio.
                    max_lead_ms = self._turn._outbox.config.max_lead_ms
                    self.buffer = JitterBuffer(rate, self._prebuffer, max_lead_ms)
                case Segment() | SegmentEnd():
                    self.buffer.announce(event.end_ms)
                case Audio():
                    self.buffer.push(event.data)
                case Finished():
                    self.buffer.finish()

    def fade_out(self) -> None:
        with self._lock:
            if not self._fading:
                self._fading = True
                self.buffer.fade_out()

    def pull(self, frames: int) -> bytes:
        if self._turn.cancelled:
            self.fade_out()
        with self._lock:
            self.buffer.text_ended = self._turn._outbox.ended
            before_ms = self.buffer.played_ms
            pcm, played_ms = self.buffer.pull(frames), self.buffer.played_ms
            if not before_ms:
                self._buffering.mark()
            if played_ms > before_ms:
                self._rendering.mark()
        if played_ms >= self._reported_ms + REPORT_EVERY_MS:
            self._reported_ms = played_ms
            self._report(played_ms)
        return pcm

    def result(self) -> Played:
        buffer = self.buffer
        heard = self._turn.text_heard(buffer.played_ms)
        interrupted = self._turn.cancelled
        return Played(buffer.played_ms, heard, interrupted, buffer.gaps, round(buffer.gap_ms))

    def end_spans(self) -> None:
        spans, buffer = self._turn._spans, self.buffer
        heard = {
            "onset.played_ms": buffer.played_ms,
            "onset.gaps": buffer.gaps,
            "onset.gap_ms": round(buffer.gap_ms),
        }
        spans.add("client.buffer", self._buffering)
        spans.add("client.render", self._rendering, heard)
        self._turn._end_spans()


class Player:
    """Plays PCM turns, one at a time. Cancel a turn to fade it out.

    Keep one for a conversation: it holds the device open, and learns how steady the network is.

    Args:
        device: The number or part of the name of an output. None: the system's default.

    Raises:
        DeviceError: There is no such device.
    """

    def __init__(self, device: int | str | None = None) -> None:
        check_device(device)
        self._device = device
        self._prebuffer = PrebufferPolicy()
        self._stream: OutputStream | None = None
        self._sample_rate_hz = 0
        self._playing: _Playing | None = None
        self._busy = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def played_ms(self) -> int:
        """The position in the current turn, or where the last one stopped."""
        return self._playing.buffer.played_ms if self._playing else 0

    def play(self, turn: Turn) -> Played:
        """Plays a turn, and returns when it has ended or has faded out."""
        with self._taking(turn, turn.report_playback) as playing:
            for event in turn:
                playing.feed(event)
                if isinstance(event, Started):
                    self._start(playing, event)
                while self._waiting(playing.buffer.full):
                    time.sleep(POLL_S)
            while self._waiting(self._playing is playing and not playing.buffer.done):
                time.sleep(POLL_S)
            return playing.result()

    async def play_async(self, turn: AsyncTurn) -> Played:
        """Like `play`. Cancelling the task cancels the turn."""
        loop = asyncio.get_running_loop()

        def report(played_ms: int) -> None:
            with suppress(RuntimeError):  # The loop may have closed during a fade.
                loop.call_soon_threadsafe(turn.report_playback, played_ms)

        with self._taking(turn, report) as playing:
            async for event in turn:
                playing.feed(event)
                if isinstance(event, Started):
                    await asyncio.to_thread(self._start, playing, event)
                while self._waiting(playing.buffer.full):  # noqa: ASYNC110
                    await asyncio.sleep(POLL_S)
            while self._waiting(self._playing is playing and not playing.buffer.done):  # noqa: ASYNC110
                await asyncio.sleep(POLL_S)
            return playing.result()

    def close(self) -> None:
        """Lets the device play what it has been given, and releases it."""
        stream, self._stream = self._stream, None
        if stream:
            stream.stop()
            stream.close()

    @contextmanager
    def _taking(self, turn: BaseTurn, report: Callable[[int], object]) -> Iterator[_Playing]:
        if not self._busy.acquire(blocking=False):
            raise RuntimeError("the player is busy: wait for its turn to end, or cancel that turn")
        playing = _Playing(turn, self._prebuffer, report)
        try:
            yield playing
        except BaseException:
            turn.cancel()
            raise
        finally:
            self._busy.release()
            playing.end_spans()

    def _start(self, playing: _Playing, started: Started) -> None:
        if started.encoding != "pcm_s16le":
            raise ValueError(f"the player takes pcm_s16le, not {started.encoding}")
        rate = started.sample_rate_hz
        if not self._stream or not self._stream.active or rate != self._sample_rate_hz:
            self.close()
            self._stream = open_device(self._device, rate, self._pull)
            self._sample_rate_hz = rate
        self._playing = playing

    def _pull(self, frames: int) -> bytes:
        return self._playing.pull(frames) if self._playing else bytes(frames * SAMPLE_BYTES)

    def _waiting(self, condition: bool) -> bool:
        """Returns the condition, or raises if it holds and the device has stopped."""
        if condition and not (self._stream and self._stream.active):
            raise DeviceError("the sound device stopped playing")
        return condition
