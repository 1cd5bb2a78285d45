"""The state of a streamed turn, with no I/O. `Turn` and `AsyncTurn` add threads or tasks.

Three things run at once: a pump moves tokens into the outbox, a writer empties the outbox into
the current call, and the caller reads. A retry replaces the call and its writer and rewinds the
outbox, while the pump carries on. Events are held until the first audio, so a retry is invisible.
"""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import replace

from onset._events import Event, Finished, Segment, SegmentEnd, Started, Word, read_event
from onset._options import Options, make_config, make_metadata
from onset._outbox import Outbox, Token
from onset._retry import Retries
from onset.errors import OnsetError
from onset.transport.rpc import Metadata
from onset.transport.spans import client_spans
from onset.v1 import tts_pb2 as pb


class BaseTurn(ABC):
    """What `Turn` and `AsyncTurn` share: buffering, retries, cancelling and what was heard."""

    def __init__(self, text: object, options: Options, retries: int, key: Metadata) -> None:
        self._outbox = Outbox(make_config(options))
        self._retries = Retries(retries)
        self._segments: list[Segment] = []
        self._held: list[Event] = []
        self._committed = False
        self._finished = False
        self._cancelled = False
        self._over = False
        self._failure: BaseException | None = None
        if isinstance(text, str):
            self._outbox.add(text)
            self._outbox.ended = True
        self._spans = client_spans()
        self._metadata = self._spans.carried_by([*key, *make_metadata(self._outbox.config)])
        self._has_player = False
        """Whether a player has the turn. Its span then lasts until playback ends."""

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def cancel(self) -> None:
        """Cancels the turn (barge-in): synthesis and iteration stop, and a player fades out."""
        self._cancelled = True
        self._stop()

    def report_playback(self, played_ms: float, *, paused: bool = False) -> None:
        """Tells the server where the listener is, which sets how urgent the rest of the turn is."""
        with self._changing():
            self._outbox.playback = pb.Playback(played_ms=round(played_ms), paused=paused)

    def words_heard(self, played_ms: float) -> list[Word]:
        """The words said to their end by this point. Empty for a voice without word timing."""
        words = (word for segment in self._segments for word in segment.words)
        return [word for word in words if word.end_ms <= played_ms]

    def text_heard(self, played_ms: float) -> str:
        """The text as written, up to the last word heard or, without word timing, segment."""
        end = 0
        for segment in self._segments:
            said_by_ms = segment.words[-1].end_ms if segment.words else segment.end_ms
            is_unended = not segment.end_ms and segment is self._segments[-1]
            if is_unended or said_by_ms > played_ms:
                heard = [word.text_end for word in segment.words if word.end_ms <= played_ms]
                end = max(heard, default=end)
                break
            end = segment.text_end
        return self._outbox.text[:end].rstrip()

    @abstractmethod
    def _changing(self) -> AbstractContextManager[None]:
        """Guards a change of state, and then wakes whatever waits for one."""

    @abstractmethod
    def _hang_up(self) -> None:
        """Ends the current call and whatever feeds it."""

    def _add(self, token: Token) -> None:
        with self._changing():
            self._outbox.add(token)

    def _end_text(self) -> None:
        with self._changing():
            self._outbox.ended = True

    def _may_pump(self) -> bool:
        return self._over or not self._outbox.full

    def _receive(self, response: pb.StreamSynthesizeResponse) -> list[Event]:
        """Takes a response, and returns the events that the caller may now see."""
        self._spans.received(response)
        event = read_event(response)
        if event is None:
            return []
        self._held.append(event)
        if not self._committed and isinstance(event, Started | Segment):
            return []
        self._committed = True
        if isinstance(event, Finished):
            with self._changing():
                self._finished = True
        events, self._held = self._held, []
        self._segments += (event for event in events if isinstance(event, Segment))
        if isinstance(event, SegmentEnd):
            self._segments[-1] = replace(self._segments[-1], end_ms=event.end_ms)
        return events

    def _retry_delay(self, error: OnsetError) -> float:
        """Returns the seconds to wait before a retry, or raises the error if there is none."""
        if self._committed:
            raise error from None
        self._held.clear()
        delay_s = self._retries.delay_after(error)
        self._spans.turn.add_event("retry", {"onset.reason": error.reason})
        return delay_s

    def _stop(self, failure: BaseException | None = None) -> None:
        """Ends the turn from this side. The reader raises the failure, if there is one."""
        with self._changing():
            if not self._over:
                self._over = True
                self._failure = None if self._finished else failure
                self._hang_up()
                if not self._has_player:
                    self._end_spans()

    def _end_spans(self) -> None:
        self._spans.end(self._finished and not self._cancelled, self._failure)

    def _leave(self) -> None:
        """Ends the turn because the caller has stopped reading. An unfinished one is cancelled."""
        self._cancelled |= not self._finished and not self._over
        self._stop()
