"""One turn on a socket: its text on the way to the service, and its events on the way back."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator

from gateway_aio.backend.client import Backend
from gateway_aio.errors import over_limit
from gateway_aio.limits import Limits
from gateway_aio.telemetry import RecordedCall, TurnRecord
from onset.errors import OnsetError
from onset.transport.rpc import Metadata
from onset.v1 import tts_pb2 as pb

_MERGED_CHARACTERS = 1_000
# With no more than this left to announce, a turn is on its last words or on closing markup.
_LAST_CHARACTERS = 40
_LONGEST_DELAY_MS = 60_000


class ProxiedTurn:
    """Takes text at once and never waits, so that a cancel behind that text is always read."""

    def __init__(
        self, number: int, config: pb.SynthesisConfig, metadata: Metadata, limits: Limits
    ) -> None:
        self.number = number
        self._config = config
        self._limits = limits
        self._record = TurnRecord("websocket", metadata)
        self._call: RecordedCall | None = None
        self._sender: asyncio.Task[None] | None = None
        self._unsent: deque[pb.StreamSynthesizeRequest] = deque()
        self._unsent_characters = 0
        self._characters = 0
        self._announced = pb.Segment()
        self._sounds_from: float | None = None
        self._not_before = 0.0
        self._is_closed = False
        self._failure: OnsetError | None = None

    @property
    def is_nearly_done(self) -> bool:
        """Whether the time has come to begin on the turn after it."""
        left = self._characters - self._announced.text_end
        return self._sounds_from is not None and left <= _LAST_CHARACTERS

    @property
    def heard_until(self) -> float:
        """The earliest that a listener can reach the end of what has been announced."""
        if self._sounds_from is None:
            return self._not_before
        return self._sounds_from + self._announced.end_ms / 1000

    def add(self, request: pb.StreamSynthesizeRequest) -> None:
        if self._is_closed:
            return
        self._characters += len(request.text)
        self._unsent_characters += len(request.text)
        if not (self._unsent and _merge(self._unsent[-1], request)):
            self._unsent.append(request)
        if self._unsent_characters > (most := self._limits.turn_characters):
            self.fail(over_limit(f"a turn is limited to {most:,} characters"))
        elif len(self._unsent) > (most := self._limits.queued_flushes):
            self.fail(over_limit(f"more than {most:,} flushes are waiting"))
        else:
            self._send_soon()

    def start(self, backend: Backend, not_before: float = 0.0) -> None:
        """Opens the call, once. At `not_before`, the speech ahead of it will have been heard."""
        self._not_before = max(self._not_before, not_before)
        if self._call or self._is_closed:
            return
        config = self._unsent[0].config
        config.CopyFrom(self._config)
        wait_ms = min(round((not_before - time.monotonic()) * 1000), _LONGEST_DELAY_MS)
        config.start_delay_ms = max(config.start_delay_ms, wait_ms)
        self._call = backend.open_turn(self._record, config, follows_another=not_before > 0)
        self._send_soon()

    async def events(self) -> AsyncIterator[pb.StreamSynthesizeResponse]:
        """Raises if the turn fails, and just stops if it is closed."""
        if self._call and not self._is_closed:
            async for event in self._call:
                if event.HasField("segment"):
                    self._announced = event.segment
                elif event.HasField("audio") and self._sounds_from is None:
                    self._sounds_from = max(time.monotonic(), self._not_before)
                yield event
        if self._failure:
            raise self._failure

    def fail(self, error: OnsetError) -> None:
        if not self._is_closed:
            self._failure = error
            self._record.fail_here(error)
            self.close()

    def close(self) -> None:
        """Cancels whatever is left of the call, and drops any text that follows."""
        self._is_closed = True
        self._unsent.clear()
        if self._call:
            self._call.cancel()
        if self._sender:
            self._sender.cancel()
        self._record.close()

    def _send_soon(self) -> None:
        if self._call and (self._sender is None or self._sender.done()):
            self._sender = asyncio.create_task(self._send(self._call))

    async def _send(self, call: RecordedCall) -> None:
        while self._unsent:
            request = self._unsent.popleft()
            self._unsent_characters -= len(request.text)
            await call.send(request)


def _merge(earlier: pb.StreamSynthesizeRequest, later: pb.StreamSynthesizeRequest) -> bool:
    """Folds a message into the one before it if that means the same, as it does for most tokens."""
    if (later.text or later.flush) and (earlier.flush or len(earlier.text) > _MERGED_CHARACTERS):
        return False
    if later.text:
        earlier.text += later.text
    earlier.flush |= later.flush
    earlier.end |= later.end
    if later.HasField("playback"):
        earlier.playback.CopyFrom(later.playback)
    return True
