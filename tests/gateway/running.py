"""A gateway in the test's own process."""

from contextlib import asynccontextmanager

import aiohttp

from gateway_aio import GatewayLimits, Settings, serving
from tests.gateway.speech import LONG


@asynccontextmanager
async def running(backend, settings=None, lifecycle=None):
    """Yields an HTTP session with the gateway. It has no timeout, as tests may skip time."""
    async with (
        serving(backend, "127.0.0.1", 0, settings or Settings(GatewayLimits()), lifecycle) as port,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}", timeout=aiohttp.ClientTimeout()) as http,
    ):
        yield http


async def read_a_long_turn(http):
    """Takes as long as any earlier turn of `LONG` needs to finish, unless it is held back."""
    async with http.post("/v1/synthesize", json={"text": LONG}) as response:
        assert len(await response.read()) > 200 * 44_100
