"""A WebSocket's frames, its keepalive and its closing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from gateway_aio import limits, tcp
from gateway_aio.backend import BACKEND, forwarded_metadata
from gateway_aio.errors import bad_field
from gateway_aio.telemetry import open_connection
from gateway_aio.websocket.conversation import Conversation

_CLOSING_S = 1.0


class Sockets:
    """The route's handler. It knows the open sockets, so that it can close them."""

    def __init__(self) -> None:
        self._open: set[web.WebSocketResponse] = set()

    async def handle(self, request: web.Request) -> web.WebSocketResponse:
        metadata = forwarded_metadata(request.headers)
        socket = web.WebSocketResponse(
            timeout=_CLOSING_S,
            autoping=False,
            compress=False,  # Audio hardly shrinks, and each socket's compressor takes 300 KB.
            max_msg_size=limits.MESSAGE_BYTES,
            writer_limit=limits.UNSENT_SOCKET_BYTES,
        )
        if not socket.can_prepare(request):
            raise bad_field("/v1/stream is a WebSocket; for plain HTTP, POST to /v1/synthesize")
        tcp.keep_backlog_short(request)
        await socket.prepare(request)
        self._open.add(socket)
        try:
            async with asyncio.timeout(limits.SILENT_PEER_S) as patience:
                peer = _Peer(socket, patience)
                async with asyncio.TaskGroup() as tasks:
                    await _converse(peer, Conversation(request.app[BACKEND], metadata, peer, tasks))
        except* (TimeoutError, ConnectionError):
            tcp.reset(request)
        finally:
            self._open.discard(socket)
        return socket

    async def close_all(self, app: web.Application) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_S):
                await asyncio.gather(*(s.close(code=WSCloseCode.GOING_AWAY) for s in self._open))


class _Peer:
    """The far end. Whatever it sends or takes is a sign of life.

    A pong alone would not do: for a slow reader, the ping waits behind the audio.
    """

    def __init__(self, socket: web.WebSocketResponse, patience: asyncio.Timeout) -> None:
        self._socket = socket
        self._patience = patience

    async def frames(self) -> AsyncIterator[str | bytes]:
        while True:
            try:
                frame = await self._socket.receive(limits.PING_INTERVAL_S)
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
            self._patience.reschedule(asyncio.get_running_loop().time() + limits.SILENT_PEER_S)


async def _converse(peer: _Peer, conversation: Conversation) -> None:
    try:
        with open_connection("websocket"):
            async for frame in peer.frames():
                await conversation.receive(frame)
    finally:
        conversation.close()
