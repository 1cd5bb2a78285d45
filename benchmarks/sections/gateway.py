"""The gateway's cost inside `onset serve`: the latency of each route, and memory for sockets."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from statistics import median
from time import perf_counter

import aiohttp
import grpc

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.results import Results, number
from benchmarks.servers import Server
from onset.transport.rpc import StreamCall, channel_options
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tts_service.tools.bench.app import allow_sockets

_TEXT = "Hello there."
_SEED = 1
_WARM_UP_ROUNDS = 3
_CACHED_ROUNDS = 300
_UNCACHED_ROUNDS = 50
_SOCKETS = 3_200

FirstByte = Callable[[], Awaitable[float]]
"""Speaks one turn to its end, and returns the time at which its first audio came."""


async def gateway(harness: Harness) -> Results:
    cached_rounds, sockets = harness.scaled(_CACHED_ROUNDS), harness.scaled(_SOCKETS)
    uncached_rounds = harness.scaled(_UNCACHED_ROUNDS)
    async with servers.running(harness.onset("--cache-mb", "64")) as server:
        cached = await _first_bytes(server, cached_rounds)
        added_mb = await _idle_sockets_mb(server, sockets)
    uncached = await _first_bytes(await harness.ours(), uncached_rounds)
    return Results(
        "The gateway",
        f"One short turn at a time on warm connections, by each route in rotation: "
        f"{uncached_rounds} rounds synthesized, and {cached_rounds} from the cache, which takes "
        "the model's noise out. What a route adds is the median difference from gRPC within a "
        f"cached round. {sockets:,} idle WebSockets add {added_mb:.0f} MB. Times are in ms.",
        ["Route", "First byte p50, synthesized", "Cached", "The route adds"],
        [
            [route, *map(number, (median(uncached[route]), median(times), _added(cached, route)))]
            for route, times in cached.items()
        ],
    )


def _added(times: dict[str, list[float]], route: str) -> float:
    return median(ours - direct for ours, direct in zip(times[route], times["gRPC"], strict=True))


async def _first_bytes(server: Server, rounds: int) -> dict[str, list[float]]:
    async with (
        grpc.aio.insecure_channel(server.grpc, channel_options(server.grpc)) as channel,
        aiohttp.ClientSession(server.http) as http,
        http.ws_connect("/v1/stream") as socket,
    ):
        routes: list[tuple[str, FirstByte]] = [
            ("gRPC", partial(_by_grpc, TextToSpeechServiceStub(channel))),
            ("WebSocket", partial(_by_websocket, socket)),
            ("HTTP", partial(_by_http, http)),
        ]
        times: dict[str, list[float]] = {name: [] for name, _ in routes}
        for _ in range(_WARM_UP_ROUNDS + rounds):
            routes.append(routes.pop(0))
            for name, first_byte in routes:
                began = perf_counter()
                times[name].append(1000 * (await first_byte() - began))
    return {name: each[_WARM_UP_ROUNDS:] for name, each in times.items()}


async def _by_grpc(stub: TextToSpeechServiceStub) -> float:
    call = StreamCall(stub)
    config = pb.SynthesisConfig(seed=_SEED)
    await call.send(pb.StreamSynthesizeRequest(config=config, text=_TEXT, end=True))
    return min([perf_counter() async for event in call if event.HasField("audio")])


async def _by_websocket(socket: aiohttp.ClientWebSocketResponse) -> float:
    await socket.send_json({"config": {"seed": _SEED}, "text": _TEXT, "end": True})
    arrivals = []
    async for frame in socket:
        if frame.type is aiohttp.WSMsgType.BINARY:
            arrivals.append(perf_counter())
        elif {"finished", "error"} & frame.json().keys():
            break
    return arrivals[0]


async def _by_http(http: aiohttp.ClientSession) -> float:
    body = {"config": {"seed": _SEED}, "text": _TEXT}
    async with http.post("/v1/synthesize", json=body, raise_for_status=True) as response:
        return min([perf_counter() async for _ in response.content.iter_any()])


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
        await _by_websocket(socket)
        return server.resident_mb() - before
