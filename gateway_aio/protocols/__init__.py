"""The wire formats: one module or package each, and one line each in `PROTOCOLS`.

Each declares an `HttpProtocol` or a `TcpProtocol`, and only translates. Keys, limits, draining,
failover, metrics and traces come from the listeners and the session core.
"""

from typing import Any

from gateway_aio.listeners.http import HttpProtocol
from gateway_aio.listeners.tcp import TcpProtocol
from gateway_aio.protocols import cartesia, elevenlabs, onset_http, onset_stream, openai, wyoming

PROTOCOLS: list[HttpProtocol | TcpProtocol[Any]] = [
    onset_stream.PROTOCOL,
    onset_http.PROTOCOL,
    openai.PROTOCOL,
    cartesia.PROTOCOL,
    elevenlabs.PROTOCOL,
    wyoming.PROTOCOL,
]
