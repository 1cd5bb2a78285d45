"""GET /v1/stream: text frames hold the messages, and binary frames hold audio."""

from aiohttp import web

from gateway_aio.listeners.http import authorization_header
from gateway_aio.listeners.websocket import WebSocketPeer, serve_websocket
from gateway_aio.protocols.onset_stream.messages import StreamAdapter
from gateway_aio.session import GatewaySession, ProxiedTurn
from onset.v1 import tts_pb2 as pb


class _SocketAdapter(StreamAdapter):
    def __init__(self, peer: WebSocketPeer) -> None:
        super().__init__(peer.send_json)
        self._peer = peer

    async def send_audio(self, turn: ProxiedTurn, audio: pb.AudioChunk) -> None:
        await self._peer.send_audio(audio.data)


async def stream(request: web.Request, session: GatewaySession) -> web.WebSocketResponse:
    token = _offered_token(request)
    accepted = [token] if token else []  # A browser disconnects unless its offer is accepted.
    return await serve_websocket(
        request, session, _SocketAdapter, instead="/v1/synthesize", subprotocols=accepted
    )


def credentials(request: web.Request) -> str | None:
    if (header := authorization_header(request)) is not None:
        return header
    return f"Bearer {token}" if (token := _offered_token(request)) else None


def _offered_token(request: web.Request) -> str | None:
    """Finds a token among the subprotocols, the only WebSocket header that a browser can set."""
    offered = map(str.strip, request.headers.get("Sec-WebSocket-Protocol", "").split(","))
    return next((each for each in offered if each.startswith("onset-token.")), None)
