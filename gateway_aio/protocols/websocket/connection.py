"""A WebSocket's frames, its keepalive and its closing."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from gateway_aio import access, tcp
from gateway_aio.backend.client import BACKEND, forwarded_metadata, metadata_entry
from gateway_aio.errors import bad_field
from gateway_aio.lifecycle import LIFECYCLE
from gateway_aio.limits import LIMITS, UNSENT_SOCKET_BYTES
from gateway_aio.protocols.websocket.conversation import Conversation
from gateway_aio.telemetry import open_connection

_CLOSING_S = 1.0
_PINGS_BEFORE_DROPPING = 6


async def stream(request: web.Request) -> web.WebSocketResponse:
    backend, limits, lifecycle = request.app[BACKEND], request.app[LIMITS], request.app[LIFECYCLE]
    metadata, token = forwarded_metadata(request.headers), access.offered_token(request)
    if token and "Authorization" not in request.headers:
        metadata = [*metadata, metadata_entry("authorization", f"Bearer {token}")]
    socket = web.WebSocketResponse(
        timeout=limits.silent_peer_s,
        autoping=False,
        protocols=[token] if token else (),  # A browser hangs up unless its offer is taken.
        compress=False,  # Audio hardly shrinks, and each socket's compressor takes 300 KB.
        max_msg_size=limits.body_bytes,
        writer_limit=UNSENT_SOCKET_BYTES,
    )
    if not socket.can_prepare(request):
        raise bad_field("/v1/stream is a WebSocket; for plain HTTP, POST to /v1/synthesize")
    await access.refuse_bad_key(backend, metadata)
    tcp.keep_backlog_short(request)
    await socket.prepare(request)
    try:
        async with asyncio.timeout(limits.silent_peer_s) as patience, asyncio.TaskGroup() as tasks:
            peer = _Peer(socket, patience, limits.silent_peer_s)
            conversation = Conversation(backend, metadata, peer, limits, tasks)
            with open_connection("websocket"), lifecycle.awaiting(conversation.cut_off):
                await _converse(peer, conversation, lifecycle.draining, tasks)
    except* (TimeoutError, ConnectionError):
        tcp.reset(request)
    else:
        # A slow reader comes to the closing frame only after the audio ahead of it.
        unheard_s = max(conversation.heard_until - time.monotonic(), 0.0)
        with suppress(TimeoutError):
            await asyncio.wait_for(
                socket.close(code=WSCloseCode.GOING_AWAY), unheard_s + _CLOSING_S
            )
    return socket


_FRAMES_AT_ONCE = 32


class _Peer:
    """The far end. Whatever it sends or takes is a sign of life.

    A pong alone would not do: for a slow reader, the ping waits behind the audio.
    """

    def __init__(
        self, socket: web.WebSocketResponse, patience: asyncio.Timeout, patience_s: float
    ) -> None:
        self._socket = socket
        self._patience = patience
        self._patience_s = patience_s

    async def frames(self) -> AsyncIterator[str | bytes]:
        while True:
            try:
                frame = await self._socket.receive(self._patience_s / _PINGS_BEFORE_DROPPING)
            except TimeoutError:
                await self._socket.ping()
                continue
            self._note_life()
            if frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                yield frame.data
            elif frame.type is WSMsgType.PING:
                await self._socket.pong(frame.data)
            elif frame.type is not WSMsgType.PONG:
                return

    async def send_audio(self, data: bytes) -> None:
        await self._socket.send_bytes(data)
        self._note_life()

    async def send_event(self, event: dict[str, Any]) -> None:
        await self._socket.send_json(event)

    def _note_life(self) -> None:
        if not self._patience.expired():
            self._patience.reschedule(asyncio.get_running_loop().time() + self._patience_s)


async def _converse(
    peer: _Peer, conversation: Conversation, draining: asyncio.Event, tasks: asyncio.TaskGroup
) -> None:
    """Until the peer leaves, or the gateway is stopping and no turn is left."""

    async def listen() -> None:
        count = itertools.count(1)
        async for frame in peer.frames():
            await conversation.receive(frame)
            # Buffered frames come with no wait, and a burst of them would keep the loop.
            if next(count) % _FRAMES_AT_ONCE == 0:
                await asyncio.sleep(0)

    async def wind_down() -> None:
        await draining.wait()
        await conversation.wind_down()

    ways_out = [tasks.create_task(listen()), tasks.create_task(wind_down())]
    try:
        await asyncio.wait(ways_out, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in ways_out:
            task.cancel()
        conversation.close()
