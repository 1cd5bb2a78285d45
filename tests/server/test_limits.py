"""`onset serve` with its limits set low. The timeouts have their own servers, in test_timeouts."""

import asyncio
from contextlib import AsyncExitStack, suppress

import grpc
import pytest
from click.testing import CliRunner

from gateway_aio.app import warn_if_open_to_all
from gateway_aio.backend.client import connect
from onset.errors import OnsetError
from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.gateway.sockets import send, until
from tests.support.calls import Stream, failure_of, synthesize
from tests.support.servers import running_server
from tests.support.waiting import eventually
from tts_service.cli.main import onset

LIMITS = (
    "unary_characters=70,turn_characters=90,message_bytes=2000,body_bytes=1500,name_characters=30,"
    "pronunciations=2,pronunciation_characters=8,ssml_depth=2,ssml_break_s=8,ssml_silence_s=12,"
    "open_turns=8,connections=6,queued_turns=2,idle_s=3600"
)
SSML = {"text_format": "TEXT_FORMAT_SSML"}
SILENCE = '<break time="8s"/>'
ENTRY = {"written": "a", "spoken": "b"}


@pytest.fixture(scope="module")
def server():
    with running_server(env={"ONSET_LIMIT": LIMITS}) as running:
        yield running


@pytest.mark.parametrize(
    ("text", "config", "named"),
    [
        ("a" * 71, {}, "70"),
        ("a", {"voice": "v" * 31}, "30"),
        ("a", {"pronunciations": [ENTRY] * 3}, "limit is 2"),
        ("a", {"pronunciations": [{**ENTRY, "spoken": "b" * 9}]}, "limit is 8"),
        ("<p><s><b>a</b></s></p>", SSML, "deeper than 2"),
        ('<break time="9s"/>', SSML, "8s"),
        (SILENCE * 2, SSML, "12s"),
    ],
)
async def test_a_limit_is_named_over_grpc_and_http(stub, http, text, config, named):
    failure = await failure_of(synthesize(stub, text, **config))
    response = await http.post("/v1/synthesize", json={"text": text, "config": config})
    error = (await response.json())["error"]
    assert failure.reason == error["reason"] == "OVER_LIMIT"
    assert named in failure.message
    assert named in error["message"]


async def test_size(stub, http):
    with pytest.raises(grpc.RpcError, match="2000"):
        await synthesize(stub, "a" * 2000)
    assert "1,500" in await (await http.post("/v1/synthesize", data=" " * 1501)).text()
    with pytest.raises(OnsetError, match="limit is 90"):
        await (await Stream.open(stub, "a" * 91)).read_until("finished")


async def test_queued_turns(http):
    async with http.ws_connect("/v1/stream") as socket:
        postponed = {"max_lead_ms": 100, "start_delay_ms": 3_600_000}
        await send(socket, {"config": postponed}, *[{"text": "Hello.", "end": True}] * 3)
        assert "limited to 2 " in (await until(socket, "error"))[-1]["error"]["message"]


async def test_without_a_key_file_any_key_will_do(http):
    headers = {"Authorization": "Bearer sk-anything"}
    token = (await (await http.post("/v1/tokens", headers=headers)).json())["token"]
    async with http.ws_connect("/v1/stream", protocols=[token]) as socket:
        await send(socket, {"text": "Hi.", "end": True})
        assert "finished" in (await until(socket))[-1]


async def test_without_a_key_file_a_wide_address_gets_a_warning(server, caplog):
    async with connect(server.grpc) as backend:
        for host in ("::1", "localhost", "0.0.0.0"):
            await warn_if_open_to_all(backend, host)
    (warning,) = caplog.messages
    assert "anyone who can reach 0.0.0.0" in warning


async def test_open_turns(stub):
    async def is_admitted():
        with suppress(grpc.RpcError):
            return await synthesize(stub, "Hi.")

    streams = [await Stream.open(stub, "Hi. And") for _ in range(8)]
    for stream in streams:
        await stream.read_until("audio")
    failure = await failure_of(synthesize(stub, "Hi."))
    assert (failure.reason, "limit of 8 open turns" in failure.message) == ("OVERLOADED", True)
    streams[0].call.cancel()
    await eventually(is_admitted)


async def test_grpc_connections(server):
    async with AsyncExitStack() as stack:
        with pytest.raises(grpc.RpcError):  # noqa: PT012
            for _ in range(7):
                channel = grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS)
                stub = TextToSpeechServiceStub(await stack.enter_async_context(channel))
                await stub.ListVoices(pb.ListVoicesRequest())


async def test_http_connections(server, http):
    async def answers(status):
        return (await http.get("/v1/voices")).status == status

    host, port = server.http.removeprefix("http://").split(":")
    connections = [await asyncio.open_connection(host, port) for _ in range(6)]
    await eventually(lambda: answers(429))
    assert "limit of 6 connections" in await (await http.get("/v1/voices")).text()
    assert (await http.get("/healthz")).status == 200
    for _, writer in connections:
        writer.close()
    await eventually(lambda: answers(200))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("serve --limit idle=1", "idle_s=60"),
        ("serve --limit idle_s=nan", "above 0"),
        ("serve --limit connections=1.5", "whole number"),
        ("serve --limit connections", "whole number"),
        ("gateway --backend 127.0.0.1:1 --limit ssml_depth=1", "no limit 'ssml_depth' here"),
        ("serve --allow-origin app.example", "https://app.example.com"),
        ("serve --allow-origin https://app.example/page", "without a path"),
    ],
)
def test_a_wrong_setting_is_explained(arguments, named):
    result = CliRunner().invoke(onset, arguments)
    assert (result.exit_code, named in result.stderr) == (2, True)
