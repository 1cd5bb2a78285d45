"""No caller holds a place for ever.

Each server has one short timeout, and its test waits for that one to fire, so a slow machine
changes no outcome.
"""

import asyncio
import re
from contextlib import asynccontextmanager

import aiohttp
import grpc
import pytest

from onset.errors import OnsetError
from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.calls import Stream
from tests.support.servers import running_gateway, running_server
from tests.support.waiting import eventually
from tts_service.rpc.servicer import SERVICE_NAME

SSML = {"text_format": "TEXT_FORMAT_SSML"}
PACED = {"max_lead_ms": 100, **SSML}
SILENCE = '<break time="10s"/>'


@asynccontextmanager
async def serving(limits):
    with running_server(env={"ONSET_LIMIT": limits}) as server:
        async with grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS) as channel:
            yield server, channel, TextToSpeechServiceStub(channel)


async def timeout_message(stream):
    with pytest.raises(OnsetError) as error:
        await stream.read_until("finished")
    assert error.value.reason == "IDLE"
    return error.value.message


async def test_a_turn_that_gets_no_text_is_ended():
    async with serving("idle_s=0.2") as (_, _, stub):
        for stream in Stream(stub), await Stream.open(stub, " "):
            assert "no text came for 0.2 s" in await timeout_message(stream)


async def test_a_turn_that_stands_still_is_ended():
    async with serving("stall_s=0.5,idle_s=3600") as (server, channel, stub):
        # Called as a stream, so that nothing reads the response.
        request = pb.SynthesizeRequest(text=SILENCE, config=SSML).SerializeToString()
        unread_unary = channel.unary_stream(f"/{SERVICE_NAME}/Synthesize")(request)
        unread = await Stream.open(stub, SILENCE, end=True, **SSML)
        postponed = await Stream.open(stub, "Hi.", end=True, max_lead_ms=100, start_delay_ms=2**31)
        paused = await Stream.open(stub, SILENCE * 30, end=True, **PACED)
        await paused.send(playback={"paused": True})
        rewinding = await Stream.open(stub, SILENCE * 30, end=True, **PACED)

        async def rewind():
            while not rewinding.call.done():
                await rewinding.send(playback={"played_ms": 0})
                await asyncio.sleep(0.02)

        async def all_have_ended():
            async with aiohttp.request("GET", f"{server.http}/metrics") as response:
                return re.search(r"^onset_\w*(open|active)\w* 0", await response.text(), re.M)

        stalled = map(timeout_message, (paused, postponed, rewinding))
        _, *messages = await asyncio.gather(rewind(), *stalled)
        await eventually(all_have_ended)
        messages.append(await timeout_message(unread))
        assert all("stood still for 0.5 s" in message for message in messages)
        unread_unary.cancel()


async def test_a_silent_http_peer_is_dropped():
    with running_gateway("127.0.0.1:1", "--limit", "silent_peer_s=0.2") as gateway:
        host, port = gateway.http.removeprefix("http://").split(":")
        reader, writer = await asyncio.open_connection(host, port)
        assert await reader.read() == b""
        writer.close()

        reader, writer = await asyncio.open_connection(host, port)
        writer.write(b"POST /v1/tokens HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{")
        assert b" 408 " in await reader.readline()
        writer.close()
