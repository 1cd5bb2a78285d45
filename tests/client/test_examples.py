"""The examples, against the real service and stand-ins for a model and a phone carrier."""

import asyncio
import base64
import inspect
import json
import os
import re
import sys

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

import onset
from examples import llm_to_speech, phone_bridge
from tests.audio.decoding import decode
from tests.support.waiting import PATIENCE_S
from tts_service.audio.types import Encoding

ANSWER = ["**Blue** light", " scat", "ters more.", " That is", " why."]
GREETING = "Thanks for calling the repair shop."
SPEECH = bytes([0x30, 0xB0] * 80)


@pytest.fixture
async def chat_url():
    async def complete(request):
        body = await request.json()
        assert (body["stream"], request.headers["Authorization"]) == (True, "Bearer key")
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        deltas = [{"role": "assistant", "content": None}, *({"content": t} for t in ANSWER), {}]
        for chunk in (*({"choices": [{"delta": delta}]} for delta in deltas), {"choices": []}):
            await response.write(f": keep-alive\n\ndata: {json.dumps(chunk)}\n\n".encode())
        await response.write(b"data: [DONE]\n\n")
        return response

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with TestServer(app) as model:
        yield str(model.make_url("/v1"))


async def test_a_streaming_answer_is_spoken(server, chat_url, tmp_path):
    output = tmp_path / "answer.mp3"
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, llm_to_speech.__file__, "Why?", "--model", "any"),
        *("--base-url", chat_url, "--server", server.grpc, "--output", output),
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | {"OPENAI_API_KEY": "key", "no_proxy": "127.0.0.1"},
    )
    printed, _ = await process.communicate()
    assert (process.returncode, printed.decode()) == (0, "".join(ANSWER) + "\n")
    assert len(decode(Encoding.MP3, output.read_bytes(), 8000)) > 1.5 * 8000


class Carrier:
    """Plays frames the moment that they come, so marks are returned at once."""

    def __init__(self, socket):
        self.socket = socket
        self.frames = []

    async def receive(self):
        message = await self.socket.receive_json(timeout=PATIENCE_S)
        assert message["streamSid"] == "call"
        if message["event"] == "media":
            self.frames.append(base64.b64decode(message["media"]["payload"]))
        return message

    async def speak(self, frame):
        payload = base64.b64encode(frame).decode()
        await self.socket.send_json({"event": "media", "media": {"payload": payload}})


@pytest.fixture
async def call(server, monkeypatch):
    """A carrier on the line, and a future of what the bridge says that the caller heard."""
    heard = asyncio.Future()

    async def converse(line, greeting):
        heard.set_result(await line.say(greeting))

    monkeypatch.setattr(phone_bridge, "converse", converse)
    async with (
        TestServer(await phone_bridge.make_app(server.grpc, GREETING)) as bridge,
        aiohttp.ClientSession() as session,
        session.ws_connect(bridge.make_url("/")) as socket,
    ):
        await socket.send_json({"event": "connected"})
        await socket.send_json({"event": "start", "streamSid": "call"})
        yield Carrier(socket), heard


async def test_a_quiet_caller_hears_the_whole_greeting_in_20_ms_frames(call, server):
    carrier, heard = call

    async def play():
        while True:
            if (message := await carrier.receive())["event"] == "mark":
                await carrier.socket.send_json(message)
            await carrier.speak(b"\xfe" * 160)

    playing = asyncio.create_task(play())
    assert await heard == GREETING
    playing.cancel()
    assert {len(frame) for frame in carrier.frames} == {160}
    audio = decode(Encoding.MULAW, b"".join(carrier.frames), 8000)
    async with onset.AsyncClient(server.grpc) as client:
        expected_ms = (await client.synthesize(GREETING)).audio_ms
    assert len(audio) / 8 == pytest.approx(expected_ms, rel=0.25)
    assert audio.std() > 0.02


async def test_a_caller_who_speaks_clears_the_line_and_has_heard_only_the_start(call):
    carrier, heard = call
    while len(carrier.frames) <= 45:
        if (message := await carrier.receive())["event"] == "mark":
            await carrier.socket.send_json(message)
    for _ in range(5):
        await carrier.speak(SPEECH)
    while (await carrier.receive())["event"] != "clear":
        pass
    assert await heard in ("Thanks", "Thanks for", "Thanks for calling", "Thanks for calling the")


@pytest.mark.parametrize("example", [llm_to_speech, phone_bridge])
def test_an_example_uses_only_the_stable_api(example):
    assert not re.search(r"\bonset\.(_|transport)", inspect.getsource(example))
