"""The harness that sections share: warm servers, seeded texts, capacities and the raw samples."""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from random import Random
from statistics import fmean
from typing import Any

from benchmarks import servers
from benchmarks.servers import HIGH_VOICE, VOICE, Recipe, Server
from tts_service.engines.kokoro.files import REPOSITORY
from tts_service.scheduler.cores import available_cores
from tts_service.tools.bench import report
from tts_service.tools.bench.plans import Plan, closed_loop
from tts_service.tools.bench.recording import Recording
from tts_service.tools.bench.runner import Run, run, warm_up
from tts_service.tools.bench.summary import summarize
from tts_service.tools.bench.targets import Refused, Target
from tts_service.tools.bench.targets.protocol import Speak
from tts_service.tools.bench.texts import agent_turns, sentence
from tts_service.tools.bench.timeline import ClientOutcome

HEADLINE_TURNS = 200
"""The fewest turns behind a headline percentile."""
ROUNDS = 5
"""Closed-loop rounds behind a capacity."""
PILOT_ROUNDS = 2
"""Closed-loop rounds that choose stock Piper's setting."""
_REST_S = 0.1
"""Before each run, so that the last server's threads have stopped spinning."""
_RETRY_S = 0.05
_WARM_UP = (
    "I have sent the receipt to Anna, and the team at the depot needs two more days to confirm "
    "everything, so you will get a message as soon as it is ready.",
    "Hello.",
    "Thank you.",
    "One moment, please.",
)
"""The first is as long as any generated sentence, so that memory is allocated before measuring."""


@dataclass(frozen=True, slots=True)
class BenchOptions:
    seed: int = 0
    scale: float = 1.0
    runtime: str = "auto"
    commit: str | None = None
    sessions: Sequence[int] = ()
    kokoro: str = REPOSITORY


@dataclass(frozen=True, slots=True)
class Throughput:
    """What a server spoke in a closed loop, and how long that took."""

    texts: int
    characters: int
    audio_s: float
    elapsed_s: float

    @classmethod
    def total(cls, rounds: Sequence["Throughput"]) -> "Throughput":
        return cls(
            sum(each.texts for each in rounds),
            sum(each.characters for each in rounds),
            sum(each.audio_s for each in rounds),
            sum(each.elapsed_s for each in rounds),
        )

    @property
    def texts_per_s(self) -> float:
        return self.texts / self.elapsed_s

    @property
    def characters_per_s(self) -> float:
        return self.characters / self.elapsed_s

    @property
    def audio_per_s(self) -> float:
        return self.audio_s / self.elapsed_s


class Harness:
    """Starts each server on first use and keeps it until the end. One is under load at a time."""

    def __init__(self, stack: AsyncExitStack, options: BenchOptions) -> None:
        self.cores = available_cores()
        self.options = options
        self.scale = options.scale
        self._stack = stack
        self._servers: dict[Recipe, Server] = {}
        self._rounds: defaultdict[Server, list[Throughput]] = defaultdict(list)
        self._runs: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self._warnings: list[str] = []

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def random(self, purpose: str) -> Random:
        """A generator for one purpose, so that a section's load is the same whatever ran first."""
        return Random(f"{self.options.seed} {purpose}")

    def texts(self, purpose: str) -> Iterator[str]:
        """Turns of one to four sentences, with about 15 s of speech on average."""
        return agent_turns(self.random(f"{purpose} texts"))

    def sentences(self, purpose: str) -> Iterator[str]:
        """Turns of one such sentence, which give 2.5 times the first sounds for the same work."""
        random = self.random(f"{purpose} sentences")
        return iter(lambda: sentence(random), None)

    def onset(self, *flags: str, **recipe: Any) -> Recipe:
        """`servers.onset`, on the runtime that was asked for."""
        return servers.onset("--runtime", self.options.runtime, *flags, **recipe)

    async def server(self, recipe: Recipe) -> Server:
        if recipe not in self._servers:
            server = await self._stack.enter_async_context(servers.running(recipe))
            await self.warm_up(server)
            self._servers[recipe] = server
        return self._servers[recipe]

    async def warm_up(self, server: Server) -> None:
        await warm_up(server.target, iter(_WARM_UP))

    async def ours(self, voice: str = VOICE) -> Server:
        return await self.server(self.onset(voice=voice))

    async def stock(self, voice: str = VOICE) -> list[Server]:
        """Stock Piper's two settings: all cores on one sentence, and a sentence on each core."""
        settings = dict.fromkeys([(1, self.cores), (self.cores, 1)])
        return [await self.server(servers.stock_piper(*setting, voice)) for setting in settings]

    async def fastest_stock(self, voice: str = VOICE) -> Server:
        stock = await self.stock(voice)
        pilots = map(Throughput.total, await self.rounds(stock, PILOT_ROUNDS))
        speeds = {server: pilot.texts_per_s for server, pilot in zip(stock, pilots, strict=True)}
        return max(stock, key=speeds.__getitem__)

    def recipe_of(self, server: Server) -> Recipe:
        return next(recipe for recipe, running in self._servers.items() if running is server)

    async def run(self, label: str, target: Target, plan: Plan) -> Run:
        """Plays a plan. Keeps the samples under `label`, and a warning if they are unreliable."""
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
        """Sends each text to each idle server, in alternating order, so that drift cancels."""
        runs: dict[Server, list[Run]] = {server: [] for server in rivals}
        for index, text in enumerate(texts):
            for server in _alternating(rivals, index):
                plan = closed_loop([text])
                runs[server].append(await self.run(f"{label}, {server.name}", server.target, plan))
        return list(map(_joined, runs.values()))

    async def rounds(self, rivals: Sequence[Server], count: int) -> list[list[Throughput]]:
        """Each server's first `count` closed-loop rounds, interleaved. None is measured twice."""
        for index in range(count):
            for server in _alternating(rivals, index):
                if len(self._rounds[server]) == index:
                    self._rounds[server].append(await self._round(server, index))
        return [self._rounds[server][:count] for server in rivals]

    async def capacity(self, server: Server) -> Throughput:
        (rounds,) = await self.rounds([server], self.scaled(ROUNDS))
        return Throughput.total(rounds)

    def clients(self, voice: str) -> int:
        """The closed loop's size. Onset would refuse two listeners a core on the high voice."""
        return self.cores * (1 if voice == HIGH_VOICE else 2)

    def take_records(self) -> tuple[dict[str, list[dict[str, Any]]], list[str]]:
        """The raw runs and the warnings since the last call."""
        records = dict(self._runs), self._warnings
        self._runs, self._warnings = defaultdict(list), []
        return records

    def typical_characters(self) -> float:
        """The mean length of a turn from `texts`."""
        return mean_length(self.texts("typical"))

    async def _round(self, server: Server, index: int) -> Throughput:
        source, count = (self.sentences, 2) if server.voice == HIGH_VOICE else (self.texts, 4)
        texts = islice(source(f"round {index}"), math.ceil(count * min(self.scale, 1)))
        # One copy for each core, longest first. Otherwise a short round would end with idle cores,
        # which costs most to a server that cannot share a sentence out.
        copies = sorted(list(texts) * self.cores, key=lambda text: (-len(text), text))
        label = f"{server.name}, {server.voice}, closed loop"
        plan = closed_loop(copies, self.clients(server.voice))
        refused: set[Recording] = set()
        result = await self.run(label, partial(retrying, server.target, refused), plan)
        if refused:
            self._warnings.append(
                f"{label}: {len(refused)} turns of round {index + 1} were refused and sent again, "
                "which may have left a core idle."
            )
        spoken = [s for s in result.samples if s.timeline.outcome is ClientOutcome.SPOKEN]
        characters = sum(len(sample.turn.text) for sample in spoken)
        return Throughput(len(spoken), characters, audio_seconds(result), result.duration_s)


@asynccontextmanager
async def open_harness(options: BenchOptions) -> AsyncIterator[Harness]:
    servers.OUTPUT.mkdir(parents=True, exist_ok=True)
    async with AsyncExitStack() as stack:
        yield Harness(stack, options)


@asynccontextmanager
async def retrying(target: Target, refused: set[Recording]) -> AsyncIterator[Speak]:
    """A session that sends a refused turn again, so that every server speaks the same texts.

    Each such turn is added to `refused`.
    """
    async with target() as speak:

        async def until_admitted(recording: Recording) -> None:
            while True:
                try:
                    return await speak(recording)
                except Refused:
                    refused.add(recording)
                    await asyncio.sleep(_RETRY_S)

        yield until_admitted


def mean_length(texts: Iterator[str]) -> float:
    return fmean(map(len, islice(texts, 1_000)))


def audio_seconds(result: Run) -> float:
    return sum(chunk.seconds for sample in result.samples for chunk in sample.timeline.chunks)


def speedups(ours: Sequence[Throughput], theirs: Sequence[Throughput]) -> list[float]:
    """The ratio of texts per second in each round. Silence trimmed or added does not count."""
    return [a.texts_per_s / b.texts_per_s for a, b in zip(ours, theirs, strict=True)]


def _alternating(rivals: Sequence[Server], index: int) -> Sequence[Server]:
    return rivals[::-1] if index % 2 else rivals


def _joined(runs: Sequence[Run]) -> Run:
    duration_s = sum(part.duration_s for part in runs)
    return Run(
        samples=[sample for part in runs for sample in part.samples],
        duration_s=duration_s,
        delays_s=[delay for part in runs for delay in part.delays_s],
        cpu_share=sum(part.cpu_share * part.duration_s for part in runs) / duration_s,
    )
