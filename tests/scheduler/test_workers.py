"""The scheduler's shell, with real sockets, threads and a real voice that the tests watch."""

import asyncio
import itertools
import math
import threading

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

from onset.errors import OnsetError
from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.calls import SENTENCE, Stream, failure_of, streamed, synthesize
from tests.support.in_process import local_service
from tests.support.waiting import wait_until

BOOK = " ".join(f"This is sentence number {n} of a rather long book." for n in range(500))


def scheduled_with(**settings):
    return pytest.mark.parametrize("settings", [settings], ids=[""])


room_for_one = scheduled_with(utilization=0.0, first_audio_s=0.1, text_kept_s=math.inf)


@pytest.fixture
def settings():
    return {}


@pytest.fixture
async def server(settings):
    async with local_service(**settings) as service:
        yield service


async def passes_once_idle(server):
    """Lets a held pass end after its turn has. With no request left, no other pass can start."""
    await wait_until(lambda: not server.device.requests)
    server.voice.released.set()
    await wait_until(lambda: not server.device.running)
    return server.voice.passes


async def test_until_it_has_voices_the_service_is_not_ready(server, channel, stub):
    await server.rpc_server.set_voices([])
    response = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert response.status == response.NOT_SERVING
    failure = await failure_of(synthesize(stub, "Hello."))
    assert (failure.code, failure.reason) == (StatusCode.UNAVAILABLE, "NOT_READY")


async def test_a_fault_fails_its_own_turn_and_the_slot_lives_on(server, stub):
    bystander = await Stream.open(stub, SENTENCE, end=True)
    await bystander.read_until("audio")
    failure = await failure_of(synthesize(stub, "A fault.", priority="PRIORITY_BATCH"))
    assert (failure.code, failure.reason) == (StatusCode.INTERNAL, "ENGINE_FAULT")
    assert "detail" not in failure.message
    await bystander.read_until("finished")
    assert (await synthesize(stub, "Still here.")).audio
    (slot,) = server.voice.threads
    assert slot is not threading.main_thread()


async def test_a_cancel_stops_the_model_and_leaves_nothing_in_the_cache(server, stub):
    server.voice.hold_from = 3
    stream = await Stream.open(stub, f"{SENTENCE} {BOOK}")
    await wait_until(lambda: server.voice.passes == 3)
    stream.call.cancel()
    assert await passes_once_idle(server) == 3
    assert server.cache.size == 0


async def test_a_deadline_stops_the_model(server, stub):
    server.voice.hold_from = 1
    for timeout in (0.2 * 2**n for n in itertools.count()):
        with pytest.raises(grpc.RpcError) as caught:
            await stub.Synthesize(pb.SynthesizeRequest(text=SENTENCE), timeout=timeout)
        assert caught.value.code() == StatusCode.DEADLINE_EXCEEDED
        if server.voice.passes:  # Or else the deadline passed before the call got that far.
            break
    assert await passes_once_idle(server) == 1


async def test_playback_reports_pace_even_a_cached_sentence(stub):
    await streamed(stub, SENTENCE)
    stream = Stream(stub)
    paused = {"played_ms": 0, "paused": True}
    await stream.send(config={"max_lead_ms": 500}, text=SENTENCE, end=True, playback=paused)
    finishing = asyncio.create_task(stream.read_until("finished"))

    for played_ms in (0, 500):
        await stream.send(playback={"played_ms": played_ms, "paused": True})
        least_ms = played_ms + 500
        await wait_until(lambda ms=least_ms: any(c.end_ms >= ms for c in stream.all("audio")))
        # Unpaced, the rest would take far fewer turns of the server's loop than this call does.
        await streamed(stub, SENTENCE, seed=played_ms)
        assert stream.all("audio")[-1].end_ms <= least_ms + 250
    await stream.send(playback={"played_ms": 500, "paused": False})
    await finishing


@scheduled_with(max_unsent_s=3.0)
async def test_a_client_that_stops_reading_stops_the_model(server, stub):
    async with grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS) as small_window:
        stalled = await Stream.open(TextToSpeechServiceStub(small_window), BOOK, end=True)
        await stalled.read_until("audio")
        (request,) = server.device.requests
        await wait_until(lambda: request.unsent_s >= 3 and not server.device.running)
        assert request.in_synthesis
        assert request.unsent_s < 10
        assert (await synthesize(stub, "Me too.")).audio


@room_for_one
async def test_overload_is_refused_with_a_delay_but_not_a_cached_prompt(server, stub):
    await synthesize(stub, "Please hold. We are busy.")
    admitted = await Stream.open(stub, BOOK, end=True, max_lead_ms=500)
    await admitted.read_until("audio")

    first_of_a_reply = {"ordering": {"key": "reply"}}
    failure = await failure_of(synthesize(stub, "Hello.", max_wait_ms=0, **first_of_a_reply))
    assert (failure.code, failure.reason) == (StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED")
    assert 0.1 < failure.retry_after_s <= 5
    assert (await synthesize(stub, "Please hold. We are busy.")).audio

    admitted.call.cancel()
    await wait_until(lambda: not server.device.requests)
    assert (await synthesize(stub, "Hello.", **first_of_a_reply)).audio


@room_for_one
async def test_a_stream_is_admitted_or_refused_at_its_first_token(server, stub):
    first = await Stream.open(stub, "I", idle_flush_ms=0)
    await wait_until(lambda: server.device.requests)

    second = await Stream.open(stub, "I", idle_flush_ms=0)
    with pytest.raises(OnsetError) as failure:
        await second.read_until("started")
    assert failure.value.reason == "OVERLOADED"

    await first.send(text=" see.", end=True)
    await first.read_until("finished")
    assert first.kinds[:2] == ["started", "segment"]


@scheduled_with(missing_index_wait_s=0.2)
async def test_a_missing_index_fails_the_waiting_call(stub):
    failure = await failure_of(synthesize(stub, "Hi.", ordering={"key": "reply", "index": 1}))
    assert (failure.code, failure.reason) == (StatusCode.ABORTED, "INDEX_MISSING")
    assert "index 0" in failure.message
