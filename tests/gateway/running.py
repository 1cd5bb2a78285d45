"""A gateway in the test's own process."""

import socket
from contextlib import asynccontextmanager

import aiohttp

from gateway_aio import GatewayLimits, Settings, serving
from tests.gateway.speech import LONG


def _socket_with_a_fixed_buffer(address):
    """Linux would grow it to as much as 32 MB, and so hide a slow reader from the gateway."""
    client = socket.socket(*address[:3])
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**17)
    return client


@asynccontextmanager
async def running(backend, settings=None, lifecycle=None):
    """Yields an HTTP session with the gateway. It has no timeout, as tests may skip time."""
    async with (
        serving(backend, "127.0.0.1", 0, settings or Settings(GatewayLimits()), lifecycle) as port,
        aiohttp.ClientSession(
            f"http://127.0.0.1:{port}",
            connector=aiohttp.TCPConnector(socket_factory=_socket_with_a_fixed_buffer),
            timeout=aiohttp.ClientTimeout(),
        ) as http,
    ):
        yield http


async def read_a_long_turn(http):
    """Takes as long as any earlier turn of `LONG` needs to finish, unless it is held back."""
    async with http.post("/v1/synthesize", json={"text": LONG}) as response:
        assert len(await response.read()) > 200 * 44_100
