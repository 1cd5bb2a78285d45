"""The gateway's cost inside `onset serve`: the latency of each route, and memory for sockets."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from random import Random
from statistics import median
from time import perf_counter
from typing import Any, TypeAlias
from uuid import uuid4

import aiohttp
import grpc

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.results import Results, number
from benchmarks.servers import Server
from onset.transport.rpc import StreamCall, channel_options
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tts_service.errors import SetupError
from tts_service.tools.bench.app import allow_sockets

_TEXT = "Hello there."
_WARM_UP_ROUNDS = 3
_CACHED_ROUNDS = 500
_UNCACHED_ROUNDS = 50
_SOCKETS = 3_200

# Vendors' routes get a vendor's voice id, as from a stock client, and the voice's own rate.
_CARTESIA = {
    "transcript": _TEXT,
    "voice": {"id": "00000000-0000-4000-8000-000000000000"},
    "output_format": {"container": "raw", "encoding": "pcm_s16le", "sample_rate": 22_050},
    "add_timestamps": True,
}
_ELEVENLABS = "/v1/text-to-speech/AbCdEfGhIjKlMnOpQr01/{}?output_format=pcm_22050"
_OPENAI = {"input": _TEXT, "voice": "alloy", "response_format": "pcm"}

Route: TypeAlias = Callable[[], AsyncIterator[None]]
"""Speaks one turn to its end. It yields just before it sends the text, and then at each audio."""
Socket: TypeAlias = aiohttp.ClientWebSocketResponse


async def gateway(harness: Harness) -> Results:
    cached_rounds, sockets = harness.scaled(_CACHED_ROUNDS), harness.scaled(_SOCKETS)
    uncached_rounds, order = harness.scaled(_UNCACHED_ROUNDS), harness.random("route order")
    async with servers.running(harness.onset("--wyoming-port", "0", "--cache-mb", "64")) as server:
        cached = await _first_sounds(server, cached_rounds, order)
        added_mb = await _idle_sockets_mb(server, sockets)
    async with servers.running(harness.onset("--wyoming-port", "0")) as server:
        uncached = await _first_sounds(server, uncached_rounds, order)
    return Results(
        "The gateway",
        f"One short turn at a time on warm connections, by each route in shuffled order: "
        f"{uncached_rounds} rounds synthesized, and {cached_rounds} from the cache, which takes "
        "the model's noise out. What a route adds is the median difference from gRPC within a "
        "cached round. OpenAI's also resamples, to 24 kHz. A request with a vendor's voice id "
        "costs one more call if its key has sent none for 5 s, which few here do. "
        f"{sockets:,} idle WebSockets add {added_mb:.0f} MB. Times are in ms.",
        ["Route", "First sound p50, synthesized", "Cached", "The route adds"],
        [
            [route, *map(number, (median(uncached[route]), median(times), _added(cached, route)))]
            for route, times in cached.items()
        ],
    )


def _added(times: dict[str, list[float]], route: str) -> float:
    return median(ours - direct for ours, direct in zip(times[route], times["gRPC"], strict=True))


async def _first_sounds(server: Server, rounds: int, order: Random) -> dict[str, list[float]]:
    async with _routes(server) as routes:
        times: dict[str, list[float]] = {name: [] for name in routes}
        for _ in range(_WARM_UP_ROUNDS + rounds):
            # Shuffled, so that no route always pays for the clean-up of the same other one.
            for name in order.sample([*routes], len(routes)):
                began, *arrivals = [perf_counter() async for _ in routes[name]()]
                if not arrivals:
                    raise SetupError(f"{name} gave no audio")
                times[name].append(1000 * (arrivals[0] - began))
    return {name: each[_WARM_UP_ROUNDS:] for name, each in times.items()}


@asynccontextmanager
async def _routes(server: Server) -> AsyncIterator[dict[str, Route]]:
    assert server.wyoming
    host, _, port = server.wyoming.rpartition(":")
    reader, writer = await asyncio.open_connection(host, port)
    with closing(writer):
        async with (
            grpc.aio.insecure_channel(server.grpc, channel_options(server.grpc)) as channel,
            aiohttp.ClientSession(server.http, raise_for_status=True) as http,
            http.ws_connect("/v1/stream") as ours,
            http.ws_connect("/tts/websocket") as cartesia,
            http.ws_connect(_ELEVENLABS.format("multi-stream-input")) as elevenlabs,
        ):

            def post(path: str, body: dict[str, Any], audio_field: str | None = None) -> Route:
                return partial(_by_http, http, path, body, audio_field)

            text = {"text": _TEXT}
            yield {
                "gRPC": partial(_by_grpc, TextToSpeechServiceStub(channel)),
                "WebSocket": partial(_by_websocket, ours),
                "HTTP": post("/v1/synthesize", text),
                "OpenAI": post("/v1/audio/speech", _OPENAI),
                "Wyoming": partial(_by_wyoming, reader, writer),
                "Cartesia, WebSocket": partial(_by_cartesia, cartesia),
                "Cartesia, bytes": post("/tts/bytes", _CARTESIA),
                "Cartesia, SSE": post("/tts/sse", _CARTESIA, "data"),
                "ElevenLabs, multi-stream-input": partial(_by_elevenlabs_contexts, elevenlabs),
                "ElevenLabs, stream-input": partial(_by_elevenlabs_socket, http),
                "ElevenLabs, stream": post(_ELEVENLABS.format("stream"), text),
                "ElevenLabs, with timestamps": post(
                    _ELEVENLABS.format("stream/with-timestamps"), text, "audio_base64"
                ),
            }


async def _by_grpc(stub: TextToSpeechServiceStub) -> AsyncIterator[None]:
    yield
    call = StreamCall(stub)
    await call.send(pb.StreamSynthesizeRequest(text=_TEXT, end=True))
    async for event in call:
        if event.HasField("audio"):
            yield


async def _by_websocket(socket: Socket) -> AsyncIterator[None]:
    yield
    await socket.send_json({"text": _TEXT, "end": True})
    async for frame in socket:
        if frame.type is aiohttp.WSMsgType.BINARY:
            yield
        elif {"finished", "error"} & frame.json().keys():
            return


async def _by_http(
    http: aiohttp.ClientSession, path: str, body: dict[str, Any], audio_field: str | None = None
) -> AsyncIterator[None]:
    """The response is audio or, with `audio_field`, lines of JSON."""
    yield
    async with http.post(path, json=body, read_bufsize=2**20) as response:
        if audio_field is None:
            async for _ in response.content.iter_any():
                yield
            return
        async for line in response.content:
            document = line.removeprefix(b"data: ")
            if document.startswith(b"{") and json.loads(document).get(audio_field):
                yield


async def _by_wyoming(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> AsyncIterator[None]:
    yield
    writer.write(json.dumps({"type": "synthesize", "data": {"text": _TEXT}}).encode() + b"\n")
    while True:
        header = json.loads(await reader.readline())
        await reader.readexactly(header.get("data_length", 0) + header.get("payload_length", 0))
        if header["type"] == "audio-chunk":
            yield
        elif header["type"] in ("audio-stop", "error"):
            return


def _by_cartesia(socket: Socket) -> AsyncIterator[None]:
    return _exchange(socket, [{**_CARTESIA, "context_id": str(uuid4())}], "data", "done")


def _by_elevenlabs_contexts(socket: Socket) -> AsyncIterator[None]:
    context = {"context_id": str(uuid4())}
    messages = [{**context, "text": _TEXT, "flush": True}, {**context, "close_context": True}]
    return _exchange(socket, messages, "audio", "isFinal")


async def _by_elevenlabs_socket(http: aiohttp.ClientSession) -> AsyncIterator[None]:
    """This socket takes one turn, so each has its own. The handshake is not timed."""
    async with http.ws_connect(_ELEVENLABS.format("stream-input")) as socket:
        async for _ in _exchange(socket, [{"text": _TEXT}, {"text": ""}], "audio", "isFinal"):
            yield


async def _exchange(
    socket: Socket, messages: list[dict[str, Any]], audio_field: str, final_field: str
) -> AsyncIterator[None]:
    """One turn on a socket that answers in JSON."""
    yield
    for message in messages:
        await socket.send_json(message)
    async for frame in socket:
        reply = frame.json()
        if reply.get(audio_field):
            yield
        if reply.get(final_field) or reply.get("error"):
            return


async def _idle_sockets_mb(server: Server, count: int) -> float:
    allow_sockets(count)
    before = server.resident_mb()
    async with AsyncExitStack() as stack:
        unlimited = aiohttp.TCPConnector(limit=0)
        http = await stack.enter_async_context(
            aiohttp.ClientSession(server.http, connector=unlimited)
        )
        for _ in range(count):
            socket = await stack.enter_async_context(http.ws_connect("/v1/stream"))
        async for _ in _by_websocket(socket):
            pass
        return server.resident_mb() - before
