"""Work saved: CPU time after a cancel, and the latency of a cached prompt."""

import asyncio
from itertools import islice
from time import perf_counter

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.results import Results, ms, percentile_cell
from benchmarks.servers import Server
from tts_service.tools.bench.plans import PlannedTurn, closed_loop
from tts_service.tools.bench.recording import Recording
from tts_service.tools.bench.summary import Spread, summarize
from tts_service.tools.bench.targets.protocol import meanwhile

CANCELS = 20
SETTLE_S = 0.75
PROMPTS = (
    "Thank you for calling. How can I help you today?",
    "Please hold while I check that for you.",
    "Sorry, I did not catch that. Could you say it again?",
    "Hello! Welcome to the help line.",
    "One moment, please.",
    "Is there anything else I can do for you?",
    "For billing, say billing.",
    "Goodbye, and have a nice day.",
    "Sure, I can do that.",
    "The line is busy.",
)
"""Several, because first sound includes however much of a soft opening is under its threshold."""
REPEATS = 20


async def cancel(harness: Harness) -> Results:
    rivals = [await harness.ours(), await harness.server(servers.stock_piper(harness.cores, 1))]
    texts, random = harness.texts("cancel"), harness.random("cancel")
    count = harness.scaled(CANCELS)
    trials = [(" ".join(islice(texts, 8)), random.uniform(0, 0.2)) for _ in range(count)]
    spreads = [Spread([await _cpu_after_cancel(s, *trial) for trial in trials]) for s in rivals]
    return Results(
        "After a cancel",
        f"{count} long turns, each cancelled within 200 ms of its first audio. The server's CPU "
        f"time in the next {1000 * SETTLE_S:.0f} ms, which Linux counts in steps of 10 ms.",
        ["Server", "CPU time p50, ms", "Worst"],
        [
            [server.name, percentile_cell(spread, 50), ms(spread.worst)]
            for server, spread in zip(rivals, spreads, strict=True)
        ],
    )


async def _cpu_after_cancel(server: Server, text: str, delay_s: float) -> float:
    recording = Recording(PlannedTurn(text), perf_counter())
    async with server.target() as speak, asyncio.timeout(120), meanwhile(speak(recording)):
        while not recording.chunks:  # noqa: ASYNC110 - the moment need not be exact
            await asyncio.sleep(0.005)
        await asyncio.sleep(delay_s)
        before = server.cpu_s()
    await asyncio.sleep(SETTLE_S)
    return server.cpu_s() - before


async def cache(harness: Harness) -> Results:
    async with servers.running(harness.onset("--cache-mb", "64")) as server:
        await harness.run("uncached", server.target, closed_loop(PROMPTS))
        (run,) = await harness.one_by_one("cached", [server], PROMPTS * harness.scaled(REPEATS))
    summary = summarize(run)
    spreads = summary.first_byte, summary.first_sound
    return Results(
        "A cached prompt",
        f"{len(PROMPTS)} prompts in {summary.turns} turns, with the cache on. Times are in ms.",
        ["Server", "First byte p50", "p95", "First sound p50", "p95"],
        [[server.name, *(percentile_cell(spread, p) for spread in spreads for p in (50, 95))]],
    )
