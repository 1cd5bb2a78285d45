"""Failover: a turn is retried on another replica if its call fails before the first audio.

Until then, the requests are kept and the replica's events are held back. Another replica can so be
given the whole turn, and the client sees no sign of it. A turn that may wait for room does so only
on its last attempt, since another replica may have room now.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import suppress

from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.transport.rpc import StreamCall
from onset.v1 import tts_pb2 as pb

PAUSES_S = (0.0, 0.1, 0.3, 0.6)
"""The pause before each retry, so that the balancer can notice a loss. A refusal skips it."""
MOST_KEPT_BYTES = 2**20
_MESSAGE_OVERHEAD_BYTES = 200


class FailoverCall:
    """A `StreamCall` with failover, for one task that writes and one that reads."""

    def __init__(
        self,
        dial: Callable[[], StreamCall],
        config: pb.SynthesisConfig,
        reasons: Collection[str],
        on_failover: Callable[[OnsetError], None],
    ) -> None:
        """`dial` opens each attempt. Only errors with one of `reasons` lead to another.

        `config` is that of the first request, and is changed in place for each attempt.
        """
        self._dial = dial
        self._config = config
        self._max_wait_ms = config.max_wait_ms
        if Reason.OVERLOADED in reasons:
            config.max_wait_ms = 0
        self._reasons = reasons
        self._on_failover = on_failover
        self._call = dial()
        self._opened_at = time.monotonic()
        self._kept: list[pb.StreamSynthesizeRequest] | None = [] if reasons else None
        """The requests so far, or None once the turn can no longer fail over."""
        self._kept_bytes = 0
        self._resending: asyncio.Task[None] | None = None
        self._passed_before_audio = 0
        self._cancelled = asyncio.Event()

    async def send(self, request: pb.StreamSynthesizeRequest) -> None:
        # Any later call gets this request from `_kept`, so it must go to this one alone.
        call, resending = self._call, self._resending
        self._keep(request)
        if resending and not resending.done():
            await asyncio.wait([resending])
        await call.send(request)

    def cancel(self) -> None:
        self._cancelled.set()
        self._kept = None
        self._hang_up()

    async def __aiter__(self) -> AsyncIterator[pb.StreamSynthesizeResponse]:
        pauses = [*PAUSES_S]
        while not self._cancelled.is_set():
            held: list[pb.StreamSynthesizeResponse] = []
            repeats = self._passed_before_audio
            try:
                async for event in self._call:
                    if repeats and not event.HasField("audio"):
                        repeats -= 1
                        continue
                    held.append(event)
                    for released in self._release(held):
                        if not self._cancelled.is_set():
                            yield released
                return
            except OnsetError as error:
                await self._fail_over(error, pauses)

    def _release(
        self, held: list[pb.StreamSynthesizeResponse]
    ) -> Iterator[pb.StreamSynthesizeResponse]:
        """Yields the held events once a failover can no longer change them."""
        kinds = [event.WhichOneof("event") for event in held]
        if self._kept is not None and kinds[-1] in ("started", "segment"):
            return
        if kinds[-1] == "flushed" and "segment" not in kinds:
            # A flush with nothing to say. The caller may be waiting, and any replica would agree.
            self._passed_before_audio += len(held)
        else:
            self._kept = None
        yield from held
        held.clear()

    def _keep(self, request: pb.StreamSynthesizeRequest) -> None:
        if self._kept is not None:
            self._kept.append(request)
            self._kept_bytes += request.ByteSize() + _MESSAGE_OVERHEAD_BYTES
            if self._kept_bytes > MOST_KEPT_BYTES:
                self._kept = None

    async def _fail_over(self, error: OnsetError, pauses: list[float]) -> None:
        """Opens the next attempt and resends the turn, or raises the error if there is none."""
        if not pauses or self._kept is None or error.reason not in self._reasons:
            raise error
        self._hang_up()
        if (pause_s := pauses.pop(0)) and error.reason == Reason.NOT_READY:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._cancelled.wait(), pause_s)
        if self._cancelled.is_set():
            return
        if self._kept is None:
            raise error
        self._on_failover(error)
        self._shorten_start_delay()
        if not pauses:
            self._config.max_wait_ms = self._max_wait_ms
        self._call = self._dial()
        self._resending = asyncio.create_task(_resend(self._call, [*self._kept]))

    def _shorten_start_delay(self) -> None:
        before, self._opened_at = self._opened_at, time.monotonic()
        if delay_ms := self._config.start_delay_ms:
            passed_ms = round((self._opened_at - before) * 1000)
            self._config.start_delay_ms = max(0, delay_ms - passed_ms)

    def _hang_up(self) -> None:
        self._call.cancel()
        if self._resending:
            self._resending.cancel()


async def _resend(call: StreamCall, requests: list[pb.StreamSynthesizeRequest]) -> None:
    for request in requests:
        await call.send(request)
