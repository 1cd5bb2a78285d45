"""Tells Pipecat of a turn that was cut short, by refusing its next handshake.

Its ElevenLabs service skips error messages, and after a close it only reconnects, at once. A failed
handshake is the one thing that it reports. It then tries again 4 s later.
"""

import asyncio
from typing import TypeAlias

from aiohttp import web

from gateway_aio.errors import not_ready
from gateway_aio.protocols.elevenlabs.options import credentials
from onset.errors import OnsetError

_Client: TypeAlias = tuple[str | None, ...]

_KEPT_S = 3.0
_KEPT_CLIENTS = 256

_untold: dict[_Client, tuple[float, str]] = {}
"""When each client's error expires, and its message. The oldest is first."""


def refuse_next(request: web.Request, error: OnsetError) -> None:
    _untold[_client(request)] = asyncio.get_running_loop().time() + _KEPT_S, error.message
    if len(_untold) > _KEPT_CLIENTS:
        del _untold[next(iter(_untold))]


def check(request: web.Request) -> None:
    """Raises, once, for a client that has an error to learn of."""
    expiry, message = _untold.pop(_client(request), (0.0, ""))
    if asyncio.get_running_loop().time() < expiry:
        # After a status such as 400, Pipecat would never use the service again.
        raise not_ready(f"the last turn was cut short: {message}")


def _client(request: web.Request) -> _Client:
    return request.remote, request.headers.get("Host"), request.raw_path, credentials(request)
