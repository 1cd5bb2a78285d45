"""Onset's own streaming protocol: many turns on one connection, played in order.

messages   what the client may say, on either transport
websocket  GET /v1/stream, with audio in binary frames
webrtc     POST /v1/webrtc, with audio on a track
"""

from gateway_aio.errors import error_json
from gateway_aio.listeners.http import HttpProtocol, Route
from gateway_aio.protocols.onset_stream import webrtc, websocket

PROTOCOL = HttpProtocol(
    routes=[
        Route("GET", "/v1/stream", websocket.stream, transport="websocket"),
        Route("GET", "/v1/webrtc", webrtc.describe),
        Route("POST", "/v1/webrtc", webrtc.connect, transport="webrtc"),
    ],
    credentials=websocket.credentials,
    error_body=error_json,
)
