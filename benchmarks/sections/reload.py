"""Reloads under load: whether listeners notice, and whether memory comes back."""

import asyncio
import json
import signal
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter as now
from typing import Any

import aiohttp
import grpc

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.listener import Listener, whole
from benchmarks.results import Results, ms
from benchmarks.servers import VOICE
from onset.errors import OnsetError
from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub

ADDED_VOICE = "en_US-john-medium"
RELOADS = 20
LOAD = 0.4
"""The listeners, as a part of the capacity."""
LEAD_MS = 500
CALM_S = 30.0
_PATIENCE_S = 120.0
_POLL_S = 0.02


@dataclass(slots=True)
class _Trial:
    server: servers.Server
    stub: Any
    config: Path
    listeners: int
    sentences: Iterator[str]

    async def row(self, name: str, work: Awaitable[object]) -> list[str]:
        """Keeps the listeners supplied with turns for as long as `work` takes."""
        working, before_mb = asyncio.ensure_future(work), self.server.resident_mb()
        turns: list[Listener | None] = []

        async def listen_on(index: int) -> None:
            await asyncio.sleep(index * 4 / self.listeners)
            while not working.done():
                turns.append(turn := await self.listen(VOICE))
                if not (turn and turn.is_admitted):
                    await asyncio.sleep(0.25)

        listening = map(listen_on, range(self.listeners))
        slowest_s, *_ = await asyncio.gather(self._slowest_probe(working), *listening)
        turns += extra if isinstance(extra := working.result(), list) else []
        await asyncio.sleep(1)
        after_mb, ended = self.server.resident_mb(), [*filter(None, turns)]
        counts = (
            len(turns),
            len(turns) - len(ended),
            sum(not turn.is_admitted for turn in ended),
            sum(turn.gaps for turn in ended),
        )
        memory = f"{before_mb:.0f} to {after_mb:.0f} ({after_mb / before_mb - 1:+.1%})"
        return [name, *map(str, counts), ms(slowest_s), memory]

    async def listen(self, voice: str) -> Listener | None:
        """None if the turn failed."""
        script = whole(next(self.sentences), voice=voice, max_lead_ms=LEAD_MS)
        try:
            return await Listener(self.stub).listen(script, _PATIENCE_S)
        except OnsetError:
            return None

    async def add_and_remove(self, times: int) -> list[Listener | None]:
        """Each removal comes while the voice speaks. Returns those turns."""
        turns = []
        for _ in range(times):
            await self._reload(VOICE, ADDED_VOICE)
            last_turn = asyncio.create_task(self.listen(ADDED_VOICE))
            await asyncio.sleep(1)
            await self._reload(VOICE)
            turns.append(await last_turn)
        return turns

    async def _reload(self, *voices: str) -> None:
        _write_config(self.config, *voices)
        self.server.process.send_signal(signal.SIGHUP)
        async with asyncio.timeout(_PATIENCE_S):
            while len((await self.stub.ListVoices(pb.ListVoicesRequest())).voices) != len(voices):  # noqa: ASYNC110
                await asyncio.sleep(5 * _POLL_S)

    async def _slowest_probe(self, working: asyncio.Future[Any]) -> float:
        slowest_s = 0.0
        async with aiohttp.ClientSession(self.server.http) as http:
            while not working.done():
                await asyncio.sleep(_POLL_S)
                began = now()
                await (await http.get("/healthz")).read()
                slowest_s = max(slowest_s, now() - began)
        return slowest_s


async def reload(harness: Harness) -> Results:
    capacity = (await harness.capacity(await harness.ours())).audio_per_s
    listeners, times = max(1, round(LOAD * capacity)), harness.scaled(RELOADS) // 2
    with TemporaryDirectory() as folder:
        _write_config(config := Path(folder, "onset.toml"), VOICE)
        recipe = harness.onset("--config", str(config), "--cache-dir", folder)
        command = tuple(word for word in recipe.command if word not in ("--voice", VOICE))
        async with (
            servers.running(replace(recipe, command=command)) as server,
            grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS) as channel,
        ):
            await harness.warm_up(server)
            stub = TextToSpeechServiceStub(channel)
            trial = _Trial(server, stub, config, listeners, harness.sentences("reload"))
            rows = [
                await trial.row("No reload", asyncio.sleep(CALM_S * harness.scale)),
                await trial.row(f"Then {2 * times} reloads", trial.add_and_remove(times)),
            ]
    method = (
        f"{listeners} listeners, {LOAD:.0%} of the capacity, who buffer at most {LEAD_MS} ms. "
        f"The reloads add {ADDED_VOICE}, and remove it while it speaks. The first also prepares it."
    )
    header = ["", "Turns", "Failed", "Refused", "Gaps", "Slowest `/healthz`, ms", "Memory, MB"]
    return Results("Reloads under load", method, header, rows)


def _write_config(path: Path, *voices: str) -> None:
    path.write_text(f"version = 1\nvoice = {json.dumps(voices)}\n")
