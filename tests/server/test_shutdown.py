"""Stopping real processes while they speak."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import aiohttp
import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from onset.errors import OnsetError
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.gateway.sockets import send, text_of, until
from tests.support.calls import Stream, failure_of, synthesize
from tests.support.servers import running_gateway, running_server
from tests.support.waiting import PATIENCE_S, eventually

GOING_AWAY = aiohttp.WSMsgType.CLOSE, aiohttp.WSCloseCode.GOING_AWAY
PACED = {"max_lead_ms": 100, "text_format": "ssml"}


@asynccontextmanager
async def clients_of(server):
    async with (
        grpc.aio.insecure_channel(server.grpc) as channel,
        aiohttp.ClientSession(server.http) as http,
    ):
        yield channel, TextToSpeechServiceStub(channel), http


async def is_serving(channel, name=""):
    request = health_pb2.HealthCheckRequest(service=name)
    response = await health_pb2_grpc.HealthStub(channel).Check(request)
    return response.status == response.SERVING


async def until_failing(http, path):
    async def fails():
        return (await http.get(path)).status == 503

    await eventually(fails)


async def speaking_socket(http):
    socket = await http.ws_connect("/v1/stream")
    await send(socket, {"text": "Hello.", "flush": True})
    await until(socket, "flushed")
    return socket


async def closing_of(socket):
    return (await socket.receive(timeout=PATIENCE_S))[:2]


async def exit_status(server):
    return await asyncio.to_thread(server.process.wait, PATIENCE_S)


async def test_sigterm_lets_every_running_turn_finish_and_takes_no_new_one(tmp_path):
    with running_server("--grace-s", 600, env={"TMPDIR": str(tmp_path)}) as server:
        async with clients_of(server) as (channel, stub, http):
            watching = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
            await watching.read()
            call = await Stream.open(stub, "Hello. And")
            await call.read_until("audio")
            idle, busy = await http.ws_connect("/v1/stream"), await speaking_socket(http)
            queue = await http.ws_connect("/v1/stream")
            await send(queue, {"config": PACED, "text": '<break time="1s"/>', "end": True})
            await send(queue, *[{"text": "Hi.", "end": True}] * 2)
            await until(queue, "audio")
            body = {"text": '<break time="1.5s"/>', "config": PACED}
            response = await http.post("/v1/synthesize", json=body)

            server.process.terminate()
            assert (await watching.read()).status == health_pb2.HealthCheckResponse.NOT_SERVING
            assert await closing_of(idle) == GOING_AWAY
            assert [(await http.get(path)).status for path in ("/readyz", "/healthz")] == [503, 200]
            assert await is_serving(channel, "liveness")
            assert (await failure_of(synthesize(stub, "Hi."))).reason == "NOT_READY"
            assert (await http.post("/v1/synthesize", json={"text": "Hi."})).status == 503

            assert len(await response.read()) == 1.5 * 2 * 22_050
            assert ["finished" in (await until(queue))[-1] for _ in range(3)] == [True] * 3
            assert await closing_of(queue) == GOING_AWAY
            await send(busy, {"text": "Goodbye.", "end": True}, {"text": "New.", "end": True})
            old, new = await until(busy), await until(busy)
            assert (text_of(old), "finished" in old[-1]) == ("Goodbye.", True)
            assert (new[-1]["turn"], new[-1]["error"]["reason"]) == (2, "NOT_READY")
            assert await closing_of(busy) == GOING_AWAY
            await call.send(text=" goodbye.", end=True)
            await call.read_until("finished")
            assert await exit_status(server) == 0
    assert not list(tmp_path.glob("onset-*"))


async def test_turns_are_taken_during_the_delay_and_a_second_signal_cuts_them_off():
    with running_server("--stop-delay-s", 600) as server:
        async with clients_of(server) as (channel, stub, http):
            server.process.terminate()
            await until_failing(http, "/readyz")
            assert not await is_serving(channel)
            call, socket = await Stream.open(stub, "Hello. And"), await speaking_socket(http)
            await call.read_until("audio")

            server.process.send_signal(signal.SIGINT)
            assert (await until(socket))[-1]["error"]["reason"] == "NOT_READY"
            assert await closing_of(socket) == GOING_AWAY
            with pytest.raises(OnsetError) as error:
                await call.read_until("finished")
            assert error.value.reason == "NOT_READY"
            assert await exit_status(server) == 0


async def test_a_gateway_lets_a_running_turn_finish(server):
    with running_gateway(server.grpc, "--grace-s", 600) as gateway:
        async with aiohttp.ClientSession(gateway.http) as http:
            socket = await speaking_socket(http)
            gateway.process.terminate()
            await until_failing(http, "/readyz")
            await send(socket, {"end": True})
            assert "finished" in (await until(socket))[-1]
            assert await closing_of(socket) == GOING_AWAY
            assert await exit_status(gateway) == 0


async def test_a_gateway_cuts_off_what_outlasts_its_grace(server):
    with running_gateway(server.grpc, "--grace-s", 1) as gateway:
        async with aiohttp.ClientSession(gateway.http) as http:
            endless = await speaking_socket(http)
            body = {"text": '<break time="10s"/>' * 30, "config": PACED}
            response = await http.post("/v1/synthesize", json=body)
            gateway.process.terminate()
            assert (await until(endless))[-1]["error"]["reason"] == "NOT_READY"
            assert await closing_of(endless) == GOING_AWAY
            with pytest.raises(aiohttp.ClientPayloadError):
                await response.read()
            assert await exit_status(gateway) == 0


def with_faults(*limits):
    flags = (word for limit in limits for word in ("--limit", limit))
    return running_server(*flags, program=(sys.executable, "-m", "tests.server.stuck_server"))


async def test_a_stuck_slot_fails_its_turn_and_liveness_but_not_the_exit():
    with with_faults("stuck_s=0.2", "dead_s=600") as server:
        async with clients_of(server) as (channel, stub, http):
            assert (await failure_of(synthesize(stub, "Now freeze."))).reason == "ENGINE_FAULT"
            await until_failing(http, "/healthz")
            await until_failing(http, "/readyz")
            assert not await is_serving(channel, "liveness")
        server.process.terminate()
        assert await exit_status(server) == 0


@pytest.mark.parametrize(("text", "turns"), [("Now freeze.", 1), ("Now die.", 20)])
async def test_a_stuck_slot_or_a_dead_device_fails_the_probe_and_then_the_process(text, turns):
    with with_faults("stuck_s=0.2", "dead_s=0.2") as server:
        async with clients_of(server) as (channel, stub, _):
            request = health_pb2.HealthCheckRequest(service="liveness")
            probe = health_pb2_grpc.HealthStub(channel).Watch(request)
            await probe.read()
            for _ in range(turns):
                assert (await failure_of(synthesize(stub, text))).reason == "ENGINE_FAULT"
            assert (await probe.read()).status == health_pb2.HealthCheckResponse.NOT_SERVING
        assert await exit_status(server) == 1


def test_a_slot_that_sticks_during_start_up_ends_the_process():
    flags = "--grpc-port", "0", "--http-port", "0", "--device", "cpu", "--limit", "stuck_s=0.2"
    command = [sys.executable, "-m", "tests.server.stuck_server", "serve", *flags]
    env = os.environ | {"FREEZE_AT_ONCE": "1"}
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.returncode == 1
    assert "failed to speak" in result.stderr


async def test_a_text_that_always_fails_does_not_end_the_process():
    with with_faults("dead_s=0.2") as server:
        async with clients_of(server) as (channel, stub, _):
            request = health_pb2.HealthCheckRequest(service="liveness")
            probe = health_pb2_grpc.HealthStub(channel).Watch(request)
            statuses = [(await probe.read()).status]
            for _ in range(20):
                await failure_of(synthesize(stub, "Now fail."))
            statuses += [(await probe.read()).status for _ in range(2)]
            assert [status == health_pb2.HealthCheckResponse.SERVING for status in statuses] == [
                True,
                False,
                True,
            ]
            assert (await synthesize(stub, "Hi.")).audio
