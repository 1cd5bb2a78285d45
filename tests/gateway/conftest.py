import asyncio
import logging

import pytest

from gateway_aio import GatewayLimits, Settings
from gateway_aio.backend import client
from tests.gateway.running import running
from tests.gateway.tap import tapping
from tests.support.waiting import PATIENCE_S


@pytest.fixture(autouse=True)
def patient_gateway(monkeypatch):
    """A busy machine must not look like a service that does not answer."""
    monkeypatch.setattr(client, "UNARY_TIMEOUT_S", PATIENCE_S)


@pytest.fixture
async def tap(server):
    async with tapping(server.grpc) as tap:
        yield tap


@pytest.fixture
def limits():
    return GatewayLimits()


@pytest.fixture
def no_logged_errors(caplog):
    yield
    records = caplog.get_records("call") + caplog.records
    errors = [record for record in records if record.levelno >= logging.ERROR]
    assert [record.getMessage() for record in errors if not _is_the_tap_stopping(record)] == []


def _is_the_tap_stopping(record):
    """gRPC logs an error if its server stops while a call is still ending."""
    raised = record.exc_info and record.exc_info[0]
    return record.name.startswith("grpc.") and raised is asyncio.CancelledError


@pytest.fixture
async def gateway(no_logged_errors, tap, limits):
    """An HTTP session with a gateway of its own, in front of the tap."""
    async with running(tap.address, Settings(limits)) as http:
        yield http


@pytest.fixture
async def skip_time(monkeypatch):
    """A function that moves the event loop's clock forward, so that long timeouts expire."""
    loop = asyncio.get_running_loop()
    real_time, skipped = loop.time, []
    monkeypatch.setattr(loop, "time", lambda: real_time() + sum(skipped))
    return skipped.append
