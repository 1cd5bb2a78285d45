"""The kinds of turn. Each checks its own ending, so that a soak cannot pass by doing nothing."""

import asyncio
from dataclasses import dataclass
from random import Random

import aiohttp
import grpc

from onset.errors import OnsetError
from onset.transport.rpc import StreamCall
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.gateway import sockets

Request = pb.StreamSynthesizeRequest

POCKET = "pocket"
"""The name of the second voice, whose jobs hold KV caches."""
PROMPTS = ["Yes.", "One moment.", "Thank you.", "Goodbye."]
WORDS = ["Red", "Blue", "Tea", "Go", "Stop", "Here", "Now", "Soon", "Left", "Right", "12", "$5"]
# Cached after its first sentence, and more audio than every buffer on the way can hold.
LONG = "Please stay on the line, and someone will be with you. " * 40
FORMATS = [
    *[{}] * 6,
    {"encoding": "AUDIO_ENCODING_WAV", "sample_rate_hz": 16_000},
    *({"encoding": f"AUDIO_ENCODING_{name}"} for name in ("MULAW", "OGG_OPUS", "MP3", "FLAC")),
]
BAD_CONFIGS = [
    ({"voice": "nobody"}, "UNKNOWN_VOICE"),
    ({"speed": 99}, "BAD_FIELD"),
    ({"steps": 8}, "UNSUPPORTED_OPTION"),
    ({"text_format": "TEXT_FORMAT_SSML"}, "BAD_SSML"),
]
BAD_TEXT = "<speak><s></speak>"


class Overloaded(Exception):
    """The server had no room, which is a right answer to any turn."""


@dataclass(frozen=True)
class Caller:
    stub: TextToSpeechServiceStub
    grpc_address: str
    http: aiohttp.ClientSession
    random: Random

    def text(self):
        """Mostly prompts that the cache holds, or the model alone would set the pace."""
        if self.random.random() < 0.6:
            return self.random.choice(PROMPTS)
        return " ".join(self.random.sample(WORDS, 2)) + "."

    def config(self):
        return {"speed": 2, **self.random.choice(FORMATS)}

    def pocket_config(self):
        """A new seed keeps the turn out of the audio cache."""
        speed, seed = self.random.choice([1, 2]), self.random.getrandbits(32)
        return {**self.config(), "voice": POCKET, "speed": speed, "seed": seed}

    async def pause(self, longest_s):
        await asyncio.sleep(self.random.uniform(0, longest_s))


async def grpc_unary(caller):
    request = pb.SynthesizeRequest(text=caller.text(), config=caller.config())
    try:
        assert (await caller.stub.Synthesize(request)).audio
    except grpc.RpcError as error:
        _expect(OnsetError.from_rpc_error(error).reason, "finished")


async def grpc_live_text(caller):
    call = await _open(caller.stub, config=caller.config())
    for character in caller.text():
        await call.send(Request(text=character))
    await call.send(Request(flush=True))
    await call.done_writing()
    _expect(await _ending(call), "finished")


async def grpc_cancel(caller):
    call = await _open(caller.stub, config=caller.config(), text=f"{caller.text()} And then")
    await caller.pause(0.1)
    call.cancel()


async def grpc_disconnect(caller):
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    async with grpc.aio.insecure_channel(caller.grpc_address, options) as channel:
        await _open(TextToSpeechServiceStub(channel), text=caller.text(), flush=True)
        await caller.pause(0.05)


async def grpc_stalled_reader(caller):
    call = await _open(caller.stub, text=LONG, end=True)
    await caller.pause(2)
    call.cancel()


async def grpc_bad_input(caller):
    config, reason = caller.random.choice(BAD_CONFIGS)
    _expect(await _ending(await _open(caller.stub, config=config, text=BAD_TEXT, end=True)), reason)


async def grpc_second_config(caller):
    call = await _open(caller.stub, text=caller.text())
    await call.send(Request(config={"speed": 2}))
    _expect(await _ending(call), "BAD_FIELD")


async def pocket_turn(caller):
    call = await _open(caller.stub, config=caller.pocket_config(), text=caller.text(), end=True)
    _expect(await _ending(call), "finished")


async def pocket_cancel(caller):
    """Leaves at the first audio, while the job holds its cache."""
    call = await _open(caller.stub, config=caller.pocket_config(), text=LONG, end=True)
    try:
        await anext(event async for event in call if event.audio.data)
    except OnsetError as error:
        _expect(error.reason, "audio")
    call.cancel()


async def socket_turn(caller):
    async with caller.http.ws_connect("/v1/stream") as socket:
        await sockets.send(
            socket, {"config": caller.config(), "text": caller.text()}, {"end": True}
        )
        _expect(await _socket_ending(socket), "finished")


async def socket_cancel(caller):
    async with caller.http.ws_connect("/v1/stream") as socket:
        await socket.send_json({"config": caller.config(), "text": f"{caller.text()} And then"})
        await caller.pause(0.1)
        await socket.send_json({"cancel": True})
        _expect(await _socket_ending(socket), "cancelled")


async def socket_disconnect(caller):
    await _walk_away(caller, caller.text(), after_s=0.05)


async def socket_stalled_reader(caller):
    await _walk_away(caller, LONG, after_s=2)


async def socket_bad_input(caller):
    config, reason = caller.random.choice(BAD_CONFIGS)
    async with caller.http.ws_connect("/v1/stream") as socket:
        await socket.send_str('{"text": ')
        _expect(await _socket_ending(socket), "BAD_FIELD")
        await socket.send_bytes(b"\0")
        _expect(await _socket_ending(socket), "BAD_FIELD")
        await socket.send_json({"config": config, "text": BAD_TEXT, "end": True})
        _expect(await _socket_ending(socket), reason)


async def http_turn(caller):
    body = {"text": caller.text(), "config": caller.config()}
    accept = caller.random.choice(["*/*", "application/x-ndjson", "text/event-stream"])
    _expect(await _post(caller, "/v1/synthesize", body, accept), "finished")


async def http_openai(caller):
    body = {"input": caller.text(), "voice": "alloy", "speed": 2}
    _expect(await _post(caller, "/v1/audio/speech", body), "finished")


async def http_disconnect(caller):
    body = {"text": caller.text(), "config": caller.config()}
    posting = asyncio.create_task(_post(caller, "/v1/synthesize", body))
    await caller.pause(0.03)
    posting.cancel()
    await asyncio.gather(posting, return_exceptions=True)


async def http_stalled_reader(caller):
    async with caller.http.post("/v1/synthesize", json={"text": LONG}) as response:
        assert response.status in (200, 429)
        await caller.pause(2)
        response.close()


async def http_bad_input(caller):
    config, reason = caller.random.choice(BAD_CONFIGS)
    _expect(await _post(caller, "/v1/synthesize", {"text": BAD_TEXT, "config": config}), reason)


WEIGHTS = {
    grpc_unary: 12,
    grpc_live_text: 14,
    grpc_cancel: 8,
    grpc_disconnect: 3,
    grpc_stalled_reader: 1,
    grpc_bad_input: 3,
    grpc_second_config: 2,
    pocket_turn: 5,
    pocket_cancel: 5,
    socket_turn: 16,
    socket_cancel: 8,
    socket_disconnect: 4,
    socket_stalled_reader: 1,
    socket_bad_input: 3,
    http_turn: 12,
    http_openai: 5,
    http_disconnect: 4,
    http_stalled_reader: 1,
    http_bad_input: 3,
}


def _expect(ending, wanted):
    if ending == "OVERLOADED":
        raise Overloaded
    assert ending == wanted, f"ended in {ending}, not {wanted}"


async def _open(stub, **fields):
    call = StreamCall(stub)
    await call.send(Request(**fields))
    return call


async def _ending(call):
    try:
        audio = [event.audio.data async for event in call]
    except OnsetError as error:
        return error.reason
    return "finished" if any(audio) else "silence"


async def _socket_ending(socket):
    last = (await sockets.until(socket))[-1]
    return last["error"]["reason"] if "error" in last else sockets.kind(last)


async def _walk_away(caller, text, after_s):
    """Leaves a turn open and unread, and then drops the connection with no closing frame."""
    socket = await caller.http.ws_connect("/v1/stream")
    await socket.send_json({"text": text, "flush": True})
    await caller.pause(after_s)
    socket._response.close()


async def _post(caller, route, body, accept="*/*"):
    async with caller.http.post(route, json=body, headers={"Accept": accept}) as response:
        if response.status != 200:
            return (await response.json())["error"]["reason"]
        return "finished" if await response.read() else "silence"
