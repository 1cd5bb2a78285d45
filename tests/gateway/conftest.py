import logging

import aiohttp
import pytest

import gateway_aio
from tests.gateway.tap import tapping


@pytest.fixture
async def tap(server):
    async with tapping(server.grpc) as tap:
        yield tap


@pytest.fixture
def limits():
    return gateway_aio.Limits()


@pytest.fixture
async def gateway(tap, limits, caplog):
    """An HTTP session with a gateway of its own, in front of the tap. It must log no error."""
    async with (
        gateway_aio.serving(tap.address, "127.0.0.1", 0, gateway_aio.Settings(limits)) as port,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session,
    ):
        yield session
    records = caplog.get_records("call") + caplog.records
    assert [record.getMessage() for record in records if record.levelno >= logging.ERROR] == []
