"""Waiting for room and measuring again, with real sockets and a real voice."""

import asyncio
import math

import pytest

from gateway_aio import Replicas
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb
from tests.gateway.running import running
from tests.support.calls import SENTENCE, Stream, failure_of, synthesize
from tests.support.in_process import local_service
from tests.support.waiting import wait_until
from tts_service.scheduler.warm_up import remeasure_when_idle

FOREVER_MS = 3_600_000


@pytest.fixture
async def server():
    async with local_service(utilization=0.0, text_kept_s=math.inf) as service:
        yield service


@pytest.fixture
async def holder(server, stub):
    """A stream that has the only room, until it ends."""
    stream = await Stream.open(stub, "I", idle_flush_ms=0)
    await wait_until(lambda: server.device.requests)
    return stream


async def test_a_unary_call_and_an_http_request_wait_unasked(server, stub, holder):
    async with running(Replicas.parse([server.grpc])) as http:
        body = {"model": "tts-1", "voice": "alloy", "input": "Hi.", "response_format": "pcm"}
        calls = asyncio.gather(synthesize(stub, "Yes."), http.post("/v1/audio/speech", json=body))
        await wait_until(lambda: len(server.device.waiting) == 2)
        assert {request.params.max_wait_s for request in server.device.waiting} == {10}
        for request in server.device.waiting:
            request.gives_up_at = math.inf  # However slow this machine is.
        holder.call.cancel()
        unary, response = await calls
        assert unary.audio
        assert response.status == 200


async def test_a_stream_waits_only_if_it_asks(server, stub, holder):
    with pytest.raises(OnsetError, match="at capacity"):
        await (await Stream.open(stub, "No.", end=True)).read_until("started")
    patient = await Stream.open(stub, "Yes.", end=True, max_wait_ms=FOREVER_MS)
    await wait_until(lambda: server.device.waiting)
    await holder.send(end=True)
    await holder.read_until("finished")
    await patient.read_until("finished")
    assert patient.audio


async def test_a_wait_ends_in_a_refusal(stub, holder):
    failure = await failure_of(synthesize(stub, "Hi.", max_wait_ms=50))
    assert failure.reason == "OVERLOADED"
    assert "one more listener" in failure.message


async def test_a_cancelled_call_leaves_the_queue(server, stub, holder):
    call = stub.Synthesize(pb.SynthesizeRequest(text="Hi.", config={"max_wait_ms": FOREVER_MS}))
    await wait_until(lambda: server.device.waiting)
    call.cancel()
    await wait_until(lambda: not server.device.waiting)
    assert server.voice.passes == 0


async def test_a_slow_spells_cost_is_forgotten_while_idle(server, stub):
    await synthesize(stub, SENTENCE)
    cost = server.workers.scheduler.costs_of(server.voice).per_audio_second
    cost.add(1e9, 1)
    remeasuring = asyncio.create_task(remeasure_when_idle(server.workers, [server.voice], 0.01))
    await wait_until(lambda: cost.value < 1_000)
    remeasuring.cancel()
