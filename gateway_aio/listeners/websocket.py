"""A `Conversation` on a WebSocket: the handshake, frames, keepalive and closing."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from aiohttp import WSCloseCode, WSMsgType, web

from gateway_aio.errors import bad_field
from gateway_aio.listeners import sockets
from gateway_aio.session import Adapter, Conversation, GatewaySession

Frame: TypeAlias = str | bytes

_CLOSING_S = 1.0
_PINGS_BEFORE_DROPPING = 6


class WebSocketPeer:
    """The client's end of a WebSocket. Any frame from it, or audio that it reads, shows it alive.

    Pongs alone would not do: for a slow reader, the ping waits behind the audio.
    """

    def __init__(
        self, socket: web.WebSocketResponse, note_activity: Callable[[], None], ping_every_s: float
    ) -> None:
        self._socket = socket
        self._note_activity = note_activity
        self._ping_every_s = ping_every_s
        self.close_code, self.close_reason = WSCloseCode.GOING_AWAY, ""
        """What the closing frame will say, if it is the gateway that closes."""

    async def frames(self) -> AsyncIterator[Frame]:
        while True:
            try:
                frame = await self._socket.receive(self._ping_every_s)
            except TimeoutError:
                await self._socket.ping()
                continue
            self._note_activity()
            if frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                yield frame.data
            elif frame.type is WSMsgType.PING:
                await self._socket.pong(frame.data)
            elif frame.type is not WSMsgType.PONG:
                return

    async def send_audio(self, frame: Frame) -> None:
        """Sends a binary or a text frame that holds audio."""
        if isinstance(frame, bytes):
            await self._socket.send_bytes(frame)
        else:
            await self._socket.send_str(frame)
        self._note_activity()

    async def send_json(self, message: dict[str, Any], *, holds_audio: bool = False) -> None:
        await self._socket.send_json(message)
        if holds_audio:
            self._note_activity()


async def serve_websocket(
    request: web.Request,
    session: GatewaySession,
    make_adapter: Callable[[WebSocketPeer], Adapter[Frame]],
    *,
    instead: str,
    subprotocols: Sequence[str] = (),
    check_key: bool = True,
    patience: int = 1,
) -> web.WebSocketResponse:
    """Upgrades the request, and runs a conversation on it until either side ends it.

    Args:
        instead: The route to suggest to a client that did not ask for a WebSocket.
        subprotocols: Those to accept.
        check_key: Whether to refuse a bad key at the handshake. Each turn checks it anyway.
        patience: Multiplies `silent_peer_s`, for clients that answer no pings between turns.
    """
    silent_peer_s = session.limits.silent_peer_s * patience
    socket = web.WebSocketResponse(
        timeout=silent_peer_s,
        autoping=False,
        protocols=subprotocols,
        compress=False,  # Audio hardly shrinks, and each socket's compressor takes 300 KB.
        max_msg_size=session.limits.body_bytes + 1,  # aiohttp's bound is exclusive.
        writer_limit=sockets.UNSENT_BYTES,
    )
    if not socket.can_prepare(request):
        raise bad_field(f"{request.path} is a WebSocket; for plain HTTP, POST to {instead}")
    if check_key:
        await session.check_key()
    sockets.limit_send_buffer(request.transport)
    await socket.prepare(request)
    try:
        async with sockets.idle_timeout(silent_peer_s) as note_activity:
            peer = WebSocketPeer(socket, note_activity, silent_peer_s / _PINGS_BEFORE_DROPPING)
            conversation = Conversation(session, make_adapter(peer))
            await conversation.run(peer.frames())
    except* (TimeoutError, ConnectionError):
        sockets.reset(request.transport)
    else:
        # A slow reader comes to the closing frame only after the audio ahead of it.
        unheard_s = max(conversation.heard_until - time.monotonic(), 0.0)
        with suppress(TimeoutError):
            closing = socket.close(code=peer.close_code, message=peer.close_reason.encode())
            await asyncio.wait_for(closing, unheard_s + _CLOSING_S)
    return socket
