"""A gRPC caller that plays its turn in real time, and can wait for a tool or pause playback."""

import asyncio
import math
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from time import perf_counter as now
from typing import Any

from onset.errors import OnsetError
from onset.transport.rpc import StreamCall
from onset.v1 import tts_pb2 as pb
from tts_service.tools.bench.targets.protocol import meanwhile
from tts_service.tools.bench.timeline import BUFFER_S

Script = Callable[["Listener"], Coroutine[Any, Any, None]]


class Listener:
    def __init__(self, stub: Any) -> None:
        self.is_admitted = False
        self.gaps = 0
        self._call = StreamCall(stub)
        self._received_s = 0.0
        self._plays_until: float | None = None
        """None before the first audio and after a flush, when silence is no gap."""
        self._paused_at = math.inf

    async def listen(self, script: Script, for_s: float) -> "Listener":
        """Runs `script` while it reads the turn, and hangs up after `for_s` at most."""
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(for_s), meanwhile(script(self)):
                    async for response in self._call:
                        self._receive(response)
                    return self
            self._play(0.0)  # A gap that is still open counts too.
        except OnsetError as error:
            if self.is_admitted or error.reason != "OVERLOADED":
                raise
        finally:
            self._call.cancel()
        return self

    async def send(self, **fields: Any) -> None:
        await self._call.send(pb.StreamSynthesizeRequest(**fields))

    async def pause(self, seconds: float) -> None:
        self._paused_at = now()
        unplayed_s = max((self._plays_until or 0.0) - self._paused_at, 0.0)
        played_ms = max(round(1000 * (self._received_s - unplayed_s)), 0)
        await self.send(playback={"played_ms": played_ms, "paused": True})
        await asyncio.sleep(seconds)
        if self._plays_until is not None:
            self._plays_until += now() - self._paused_at
        self._paused_at = math.inf
        await self.send(playback={"played_ms": played_ms, "paused": False})

    def _receive(self, response: pb.StreamSynthesizeResponse) -> None:
        self.is_admitted = True
        if response.HasField("flushed"):
            self._plays_until = None
        elif response.HasField("audio"):
            self._play(response.audio.end_ms / 1000 - self._received_s)

    def _play(self, seconds: float) -> None:
        moment = min(now(), self._paused_at)
        if self._plays_until is None or moment > self._plays_until:
            self.gaps += self._plays_until is not None
            self._plays_until = moment + BUFFER_S
        self._plays_until += seconds
        self._received_s += seconds


def whole(text: str, **config: Any) -> Script:
    return lambda listener: listener.send(config=config, text=text, end=True)


def gaps_among(listeners: Sequence[Listener]) -> str:
    admitted = sum(each.is_admitted for each in listeners)
    with_a_gap = sum(each.gaps > 0 for each in listeners)
    return f"{admitted} of {len(listeners)} admitted, {with_a_gap} with a gap"
