"""What the sections share: warm servers, their capacities, seeded texts and the raw results."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import islice
from random import Random
from statistics import fmean
from typing import Any

from benchmarks import servers
from benchmarks.servers import Recipe, Server
from tts_service.scheduler.cores import available_cores
from tts_service.tools.bench import report
from tts_service.tools.bench.plans import Plan, closed_loop
from tts_service.tools.bench.runner import Run, run
from tts_service.tools.bench.summary import Summary, summarize
from tts_service.tools.bench.targets import Target
from tts_service.tools.bench.texts import agent_turns
from tts_service.tools.bench.warm_up import warm_up

_REST_S = 0.1
"""Between runs, for the last server's threads to stop spinning."""
_IDLE_TURNS = 32
_CAPACITY_TURNS_PER_CORE = 10


@dataclass(frozen=True, slots=True)
class Capacity:
    texts_per_s: float
    characters_per_s: float
    audio_per_s: float


class Harness:
    """Servers start when first asked for, and idle until the end. One is loaded at a time."""

    def __init__(self, stack: AsyncExitStack, seed: int, scale: float) -> None:
        self.cores = available_cores()
        self.scale = scale
        self._runs: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self._warnings: list[str] = []
        self._stack = stack
        self._seed = seed
        self._servers: dict[str, Server] = {}
        self._idle: dict[str, Summary] = {}
        self._capacities: dict[str, Capacity] = {}

    def random(self, purpose: str) -> Random:
        """By purpose, so that a section gets the same load whether or not others ran before it."""
        return Random(f"{self._seed} {purpose}")

    def texts(self, purpose: str) -> Iterator[str]:
        return agent_turns(self.random(f"{purpose} texts"))

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def stock_recipes(self) -> list[Recipe]:
        """All cores on one sentence, which is stock's default, and a sentence on each core."""
        settings = dict.fromkeys([(1, self.cores), (self.cores, 1)])
        return [servers.stock_piper(*setting) for setting in settings]

    async def server(self, recipe: Recipe) -> Server:
        if recipe.name not in self._servers:
            server = await self._stack.enter_async_context(servers.running(recipe))
            await warm_up(server.target, self.texts("warm-up"))
            self._servers[recipe.name] = server
        return self._servers[recipe.name]

    async def ours(self) -> Server:
        return await self.server(servers.onset())

    async def stock(self) -> list[Server]:
        return [await self.server(recipe) for recipe in self.stock_recipes()]

    async def everyone(self) -> list[Server]:
        """Ours first."""
        return [await self.ours(), *await self.stock()]

    async def run(self, label: str, target: Target, plan: Plan) -> Run:
        """Keeps the samples under `label`, and a warning if they are not to be trusted."""
        await asyncio.sleep(_REST_S)
        result = await run(target, plan)
        summary = summarize(result)
        self._runs[label].append(report.raw(result))
        self._warnings += [f"{label}: {n} failed: {why}" for why, n in summary.failures.items()]
        if plan.duration_s and not summary.generator_kept_up:
            self._warnings.append(f"{label}: {report.generator_note(summary)}")
        return result

    async def one_by_one(
        self, label: str, rivals: Sequence[Server], texts: Sequence[str]
    ) -> list[Run]:
        """Each text on each idle server in turn, so that a noisy moment falls on all alike."""
        runs: list[list[Run]] = [[] for _ in rivals]
        for text in texts:
            for server, own in zip(rivals, runs, strict=True):
                plan = closed_loop([text])
                own.append(await self.run(f"{label}, {server.name}", server.target, plan))
        return list(map(_joined, runs))

    async def idle(self, rivals: Sequence[Server]) -> list[Summary]:
        """Measured once for each server."""
        new = [server for server in rivals if server.name not in self._idle]
        texts = list(islice(self.texts("idle"), self.scaled(_IDLE_TURNS)))
        for server, result in zip(new, await self.one_by_one("idle", new, texts), strict=True):
            self._idle[server.name] = summarize(result)
        return [self._idle[server.name] for server in rivals]

    async def capacities(self, rivals: Sequence[Server]) -> list[Capacity]:
        """Measured once for each server, in two rounds of opposite order so that drift cancels."""
        new = [server for server in rivals if server.name not in self._capacities]
        rounds: defaultdict[str, list[Run]] = defaultdict(list)
        texts, count = self.texts("capacity"), self.scaled(_CAPACITY_TURNS_PER_CORE) * self.cores
        for order in (new, new[::-1]):
            # Longest first, or one long turn could end the round with the other cores idle.
            batch = sorted(islice(texts, count), key=len, reverse=True)
            for server in order:
                plan = closed_loop(batch, clients=2 * self.cores)
                label = f"capacity, {server.name}"
                rounds[server.name].append(await self.run(label, server.target, plan))
        for name, runs in rounds.items():
            self._capacities[name] = self._capacity(name, _joined(runs))
        return [self._capacities[server.name] for server in rivals]

    async def stock_capacity(self) -> Capacity:
        return max(await self.capacities(await self.stock()), key=lambda c: c.texts_per_s)

    def typical_characters(self) -> float:
        return fmean(map(len, islice(self.texts("typical"), 1_000)))

    def take_records(self) -> tuple[dict[str, list[dict[str, Any]]], list[str]]:
        """The raw runs and the warnings since the last call."""
        records = dict(self._runs), self._warnings
        self._runs, self._warnings = defaultdict(list), []
        return records

    def _capacity(self, name: str, result: Run) -> Capacity:
        spoken = [sample for sample in result.samples if sample.timeline.chunks]
        if lost := len(result.samples) - len(spoken):
            self._warnings.append(f"{name} did not speak {lost} turns of the closed loop.")
        audio_s = sum(chunk.seconds for sample in spoken for chunk in sample.timeline.chunks)
        totals = len(spoken), sum(len(sample.turn.text) for sample in spoken), audio_s
        return Capacity(*(total / result.duration_s for total in totals))


@asynccontextmanager
async def open_harness(seed: int, scale: float) -> AsyncIterator[Harness]:
    async with AsyncExitStack() as stack:
        yield Harness(stack, seed, scale)


def _joined(runs: Sequence[Run]) -> Run:
    duration_s = sum(part.duration_s for part in runs)
    return Run(
        samples=[sample for part in runs for sample in part.samples],
        duration_s=duration_s,
        delays_s=[delay for part in runs for delay in part.delays_s],
        cpu_share=sum(part.cpu_share * part.duration_s for part in runs) / duration_s,
    )
