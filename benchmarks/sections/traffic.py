"""Traffic that tests the promise of no gap: pauses, articles, bursts, downloads and slow spells."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import aiohttp
import grpc

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.listener import Listener, Script, gaps_among, whole
from benchmarks.results import Results
from benchmarks.sections.against import other_commit
from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tts_service.tools.bench.targets.protocol import meanwhile

BURST, BURST_CHARACTERS = 50, 55
TOOL_S, ARRIVALS_S, LISTEN_S = 5.0, 20.0, 45.0
ARTICLE_CHARACTERS, ARTICLE_EVERY_S, ARTICLES = 5_000, 2.5, 96
THROTTLED_S, REST_S = 15.0, 30.0


@dataclass(frozen=True, slots=True)
class Trial:
    """A fresh server with its cache on, for one case."""

    server: servers.Server
    stub: Any
    capacity: float
    """In listeners."""
    sentences: Iterator[str]

    def text(self, characters: int) -> str:
        return " ".join(islice(self.sentences, characters // 20))[:characters]

    async def listeners(
        self, scripts: Sequence[Script], apart_s: float, until_s: float
    ) -> list[Listener]:
        async def one(script: Script, at_s: float) -> Listener:
            await asyncio.sleep(at_s)
            return await Listener(self.stub).listen(script, until_s - at_s)

        return await asyncio.gather(*(one(each, n * apart_s) for n, each in enumerate(scripts)))

    async def synthesize(self, text: str, **config: Any) -> bool:
        with suppress(grpc.RpcError):
            request = pb.SynthesizeRequest(text=text, config=pb.SynthesisConfig(**config))
            return bool((await self.stub.Synthesize(request)).audio)
        return False

    async def download(self, text: str) -> bool:
        """An MP3, from OpenAI's route."""
        body = {"model": "tts-1", "voice": "alloy", "input": text}
        async with aiohttp.request("POST", f"{self.server.http}/v1/audio/speech", json=body) as got:
            return bool(await got.read()) and got.ok


Case = Callable[[Trial], Awaitable[str]]


async def _compare(title: str, cases: Mapping[str, Case], harness: Harness) -> Results:
    builds = [harness.onset]
    if harness.options.commit:
        builds.append(other_commit(harness))
    columns, header = [], ["Case"]
    for build in builds:
        capacity = (await harness.capacity(await harness.server(build()))).audio_per_s
        recipe = build("--cache-mb", "64")
        header.append(f"{recipe.name}, capacity {capacity:.0f}")
        columns.append([await _run(harness, recipe, capacity, *case) for case in cases.items()])
    method = "Each case has a fresh server with its cache on. No caller retries."
    return Results(title, method, header, list(zip(cases, *columns, strict=True)))


async def _run(
    harness: Harness, recipe: servers.Recipe, capacity: float, name: str, case: Case
) -> str:
    async with (
        servers.running(recipe) as server,
        grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS) as channel,
    ):
        await harness.warm_up(server)
        stub = TextToSpeechServiceStub(channel)
        return await case(Trial(server, stub, capacity, harness.sentences(name)))


async def _resuming(trial: Trial, is_playback: bool) -> str:
    """Agents arrive over some time, so that many are admitted, and then all resume together."""
    count = round(3 * trial.capacity)
    apart_s = ARRIVALS_S / count

    async def script(index: int, text: str, listener: Listener) -> None:
        wait_s = ARRIVALS_S + TOOL_S - index * apart_s
        if is_playback:
            await whole(text, max_lead_ms=1000)(listener)
            await asyncio.sleep(0.5)
            await listener.pause(wait_s)
        else:
            await listener.send(config={}, text="One moment.", flush=True)
            await asyncio.sleep(wait_s)
            await listener.send(text=f" {text}", end=True)

    scripts = [partial(script, index, trial.text(250)) for index in range(count)]
    return gaps_among(await trial.listeners(scripts, apart_s, ARRIVALS_S + TOOL_S + LISTEN_S))


async def _burst(trial: Trial, is_http: bool) -> str:
    call = trial.download if is_http else trial.synthesize
    answers = await asyncio.gather(*(call(trial.text(BURST_CHARACTERS)) for _ in range(BURST)))
    return f"{sum(answers)} succeed"


async def _throttled(trial: Trial) -> str:
    async def admitted() -> int:
        scripts = [whole(trial.text(60)) for _ in range(round(trial.capacity / 2))]
        return sum(each.is_admitted for each in await trial.listeners(scripts, 0, LISTEN_S))

    async def speak_on() -> None:
        while True:
            await trial.synthesize(trial.text(30))

    before, process = await admitted(), trial.server.process
    async with meanwhile(speak_on()):
        for _ in range(round(THROTTLED_S / 0.08)):
            process.suspend()
            await asyncio.sleep(0.07)
            process.resume()
            await asyncio.sleep(0.01)
    await asyncio.sleep(REST_S)
    return f"{before} admitted before, {await admitted()} after"


async def _downloads(trial: Trial) -> str:
    prompt = trial.text(320)
    await trial.download(prompt)

    async def download_all() -> list[bool]:
        await asyncio.sleep(2)
        return await asyncio.gather(*(trial.download(prompt) for _ in range(BURST)))

    scripts = [whole(trial.text(300), max_lead_ms=500) for _ in range(4)]
    listening = trial.listeners(scripts, 0.2, LISTEN_S)
    listeners, answers = await asyncio.gather(listening, download_all())
    return f"{gaps_among(listeners)}; {sum(answers)} downloads succeed"


async def _articles(trial: Trial) -> str:
    scripts = [whole(trial.text(ARTICLE_CHARACTERS)) for _ in range(ARTICLES)]
    return gaps_among(await trial.listeners(scripts, ARTICLE_EVERY_S, ARTICLES * ARTICLE_EVERY_S))


async def _largest_unary(trial: Trial) -> str:
    texts = [trial.text(ARTICLE_CHARACTERS) for _ in range(4)]
    calls = asyncio.gather(*(trial.synthesize(t, speed=0.25, sample_rate_hz=48_000) for t in texts))
    peak_mb = 0.0
    while not calls.done():
        peak_mb = max(peak_mb, trial.server.resident_mb())
        await asyncio.wait([calls], timeout=0.02)
    return f"{sum(calls.result())} succeed, {peak_mb:,.0f} MB at the peak"


_SHORT_CASES: dict[str, Case] = {
    "Three times the capacity wait for a tool, then resume together": partial(
        _resuming, is_playback=False
    ),
    "The same, pausing playback": partial(_resuming, is_playback=True),
    f"{BURST} unary calls of {BURST_CHARACTERS} characters at once": partial(_burst, is_http=False),
    f"{BURST} on OpenAI's route": partial(_burst, is_http=True),
    f"A burst, {REST_S:g} s after a spell at an eighth of the CPU": _throttled,
    f"Paced listeners, and {BURST} MP3 downloads of a cached prompt": _downloads,
}
traffic = partial(_compare, "Agents' traffic", _SHORT_CASES)
articles = partial(
    _compare, "Articles", {"5,000 characters every 2.5 s, for four minutes": _articles}
)
unary_memory = partial(
    _compare, "Unary memory", {"Four calls of 5,000 characters, speed 0.25, 48 kHz": _largest_unary}
)
