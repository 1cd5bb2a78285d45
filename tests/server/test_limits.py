"""One `onset serve` with every limit set low."""

import asyncio
import re
from contextlib import AsyncExitStack

import aiohttp
import grpc
import pytest
from click.testing import CliRunner

from gateway_aio.access import warn_if_open_to_all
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
from tts_service.rpc.servicer import SERVICE_NAME

LIMITS = (
    "unary_characters=70,turn_characters=90,message_bytes=2000,body_bytes=1500,name_characters=30,"
    "pronunciations=2,pronunciation_characters=8,ssml_depth=2,ssml_break_s=8,ssml_silence_s=12,"
    "open_turns=8,connections=6,queued_turns=2,idle_s=1,stall_s=1.5,silent_peer_s=2"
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
        await send(socket, {"config": {"max_lead_ms": 100}}, *[{"text": "Hello.", "end": True}] * 3)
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


async def fill_the_server(stub):
    streams = [
        await Stream.open(stub, SILENCE, max_lead_ms=100, end=True, **SSML) for _ in range(8)
    ]
    for stream in streams:
        await stream.read_until("audio")
    return streams


async def test_open_turns(stub):
    streams = await fill_the_server(stub)
    failure = await failure_of(synthesize(stub, "Hi."))
    assert (failure.reason, "limit of 8 open turns" in failure.message) == ("OVERLOADED", True)
    streams[0].call.cancel()
    assert (await synthesize(stub, "Hi.")).audio


async def test_no_caller_keeps_a_place_for_ever(server, channel, stub):
    # Called as a stream, so that nothing reads the response.
    request = pb.SynthesizeRequest(text=SILENCE, config=SSML).SerializeToString()
    unread_whole = channel.unary_stream(f"/{SERVICE_NAME}/Synthesize")(request)
    silent = Stream(stub)
    never_ended = await Stream.open(stub, " ")
    unread = await Stream.open(stub, SILENCE, end=True, **SSML)
    paused = await Stream.open(stub, SILENCE, end=True, max_lead_ms=100, **SSML)
    paused_and_open = await Stream.open(stub, "Hi. ", idle_flush_ms=1)
    postponed = await Stream.open(stub, "Hi.", end=True, max_lead_ms=100, start_delay_ms=2**31)
    rewinding = await Stream.open(stub, SILENCE, end=True, max_lead_ms=100, **SSML)
    for stream in (paused, paused_and_open):
        await stream.read_until("audio")
        await stream.send(playback={"paused": True})

    async def rewind():
        while not rewinding.call.done():
            await rewinding.send(playback={"played_ms": 0})
            await asyncio.sleep(0.02)

    async def last_words(stream):
        with pytest.raises(OnsetError) as error:
            await stream.read_until("finished")
        assert error.value.reason == "IDLE"
        return error.value.message

    stalled = paused, paused_and_open, postponed, rewinding
    _, *messages = await asyncio.gather(rewind(), *map(last_words, (silent, never_ended, *stalled)))
    assert all("no text came for 1 s" in message for message in messages[:2])
    assert all("stood still for 1.5 s" in message for message in messages[2:])

    async def is_empty():
        async with aiohttp.request("GET", f"{server.http}/metrics") as response:
            return re.search(r"^onset_\w*(open|active)\w* 0", await response.text(), re.M)

    await eventually(is_empty)
    assert "stood still" in await last_words(unread)
    await fill_the_server(stub)
    unread_whole.cancel()


async def test_a_slow_listener_is_not_a_stalled_one(stub):
    stream = await Stream.open(stub, '<break time="2s"/>', end=True, max_lead_ms=100, **SSML)
    assert (await stream.read_until("finished")).audio_ms == 2000


async def test_grpc_connections(server):
    async with AsyncExitStack() as stack:
        with pytest.raises(grpc.RpcError):  # noqa: PT012
            for _ in range(7):
                channel = grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS)
                stub = TextToSpeechServiceStub(await stack.enter_async_context(channel))
                await stub.ListVoices(pb.ListVoicesRequest())


async def test_http_connections_are_counted_and_silent_ones_dropped(server, http):
    host, port = server.http.removeprefix("http://").split(":")
    connections = [await asyncio.open_connection(host, port)]
    connections[0][1].write(b"POST /v1/tokens HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{")
    # Once this is answered, the half-sent request has been taken on, while there was still room.
    await http.get("/healthz", headers={"Connection": "close"})
    connections += [await asyncio.open_connection(host, port) for _ in range(5)]
    refused = await http.get("/v1/voices")
    assert (refused.status, "limit of 6 connections" in await refused.text()) == (429, True)
    assert (await http.get("/healthz")).status == 200

    assert b" 408 " in await connections[0][0].readline()
    for reader, writer in connections[1:]:
        assert await reader.read() == b""
        writer.close()
    connections[0][1].close()
    assert (await http.get("/v1/voices")).status == 200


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
