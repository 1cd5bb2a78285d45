"""Onset's WebSocket, with a connection for each session."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import aiohttp

from onset.transport.reasons import Reason
from tts_service.tools.bench.recording import Recording
from tts_service.tools.bench.targets.protocol import (
    Endpoint,
    Failed,
    Refused,
    Speak,
    Target,
    meanwhile,
)
from tts_service.tools.bench.targets.web import network_errors_as_failures, route, web_client

_REFUSALS = (Reason.OVERLOADED, Reason.OVER_QUOTA)


@asynccontextmanager
async def connect(endpoint: Endpoint) -> AsyncIterator[Target]:
    async with web_client(endpoint) as client:
        yield partial(_session, client, endpoint)


@asynccontextmanager
async def _session(client: aiohttp.ClientSession, endpoint: Endpoint) -> AsyncIterator[Speak]:
    config: dict[str, str | int] = {"voice": endpoint.voice}
    if endpoint.sentence_pause_ms is not None:
        config["sentence_pause_ms"] = endpoint.sentence_pause_ms
    with network_errors_as_failures():
        async with client.ws_connect(route(endpoint, "stream")) as socket:
            await socket.send_json({"config": config})
            connection = _Connection(socket)
            async with meanwhile(connection.read()):
                yield connection.speak


class _Connection:
    """One WebSocket. It is read between turns too, since one that answers no ping is dropped."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._number = 0
        self._recording: Recording | None = None
        self._ended = asyncio.Event()
        self._failure: Failed | None = None

    async def speak(self, recording: Recording) -> None:
        if self._socket.closed:
            raise self._failure or Failed("the server closed the socket")
        was_abandoned = self._recording is not None
        self._number += 1
        self._recording, self._failure = recording, None
        self._ended.clear()
        async with meanwhile(self._send(recording, was_abandoned)):
            await self._ended.wait()
        if self._failure:
            raise self._failure

    async def read(self) -> None:
        async for frame in self._socket:
            if frame.type is aiohttp.WSMsgType.TEXT:
                try:
                    self._take(frame.json())
                except (ValueError, KeyError, TypeError, AttributeError):
                    self._end(Failed(f"not one of Onset's events: {frame.data[:80]!r}"))
            # Until `started` has given the rate, any audio is an abandoned turn's.
            elif isinstance(frame.data, bytes) and self._recording and self._recording.sample_rate:
                await self._recording.audio(frame.data)
        self._end(Failed("the server closed the socket"))

    async def _send(self, recording: Recording, cancel_first: bool) -> None:
        with suppress(ConnectionError):  # The reader reports it.
            if cancel_first:
                await self._socket.send_json({"cancel": True})
            async for text, is_last in recording.text():
                await self._socket.send_json({"turn": self._number, "text": text, "end": is_last})

    def _take(self, event: dict[str, Any]) -> None:
        if self._recording is None or event.get("turn") not in (self._number, None):
            return
        if "started" in event:
            self._recording.sample_rate = event["started"]["sample_rate_hz"]
        elif "segment" in event:
            self._recording.segment(event["segment"]["text_start"])
        elif "finished" in event:
            self._end(None)
        elif error := event.get("error"):
            self._end((Refused if error["reason"] in _REFUSALS else Failed)(error["message"]))

    def _end(self, failure: Failed | None) -> None:
        if self._recording:
            self._recording, self._failure = None, failure
            self._ended.set()
