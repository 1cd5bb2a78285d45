"""Onset's WebSocket, with a connection for each session."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import aiohttp

from onset._bench.recording import Recording
from onset._bench.targets.protocol import Endpoint, Failed, Refused, Speak, Target, meanwhile
from onset._bench.targets.web import network_errors_as_failures, route, web_client

_REFUSALS = ("OVERLOADED", "OVER_QUOTA")


@asynccontextmanager
async def connect(endpoint: Endpoint) -> AsyncIterator[Target]:
    async with web_client(endpoint) as client:
        yield partial(_session, client, endpoint)


@asynccontextmanager
async def _session(client: aiohttp.ClientSession, endpoint: Endpoint) -> AsyncIterator[Speak]:
    config = {"voice": endpoint.voice, "sentence_pause_ms": endpoint.sentence_pause_ms}
    with network_errors_as_failures():
        async with client.ws_connect(route(endpoint, "stream")) as socket:
            await socket.send_json({"config": {k: v for k, v in config.items() if v is not None}})
            connection = _Connection(socket)
            async with meanwhile(connection.read()):
                yield connection.speak


class _Connection:
    pass
