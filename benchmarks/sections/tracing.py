"""The cost of exporting every turn by OTLP."""

import asyncio
from dataclasses import replace

from benchmarks import pairs, servers
from benchmarks.harness import Harness
from benchmarks.results import Results, ms
from benchmarks.servers import Recipe
from benchmarks.trace_counter import TraceCounter, counting_traces
from tts_service.tools.bench.plans import closed_loop

ROUNDS = 5
WORDS = 5
"""Tracing does the same work before any first sound, so short texts save time."""
CACHED_TURNS = 400
CACHED_TEXT = "Thank you for calling. Your order has shipped. It should arrive on Friday."
EXPORT_EVERY_MS = 500
"""The default of 5 s would move most exports into the other server's time."""


async def tracing(harness: Harness) -> Results:
    phrases = (" ".join(text.split()[:WORDS]) for text in harness.sentences("tracing"))
    async with counting_traces() as counter:
        traced, plain = _on_and_off(harness, counter)
        async with servers.running(traced) as on, servers.running(plain) as off:
            for server in (on, off):
                await harness.warm_up(server)
            comparison = await pairs.compare(harness, on, off, phrases, harness.scaled(ROUNDS))
    async with counting_traces() as counter:
        recipes = _on_and_off(harness, counter, "--cache-mb", "64")
        on_s, off_s = [await _cached_cpu_s(harness, recipe) for recipe in recipes]
    return Results(
        "Tracing",
        f"One server exports every turn, to a receiver on the same cores. {comparison.method()} "
        f"With the model's noise taken out, over {harness.scaled(CACHED_TURNS)} cached turns of "
        f"three sentences, a turn takes {ms(on_s)} ms of CPU time with tracing and {ms(off_s)} ms "
        f"without. Counting the turn that filled the cache, {counter.traces} traces arrived.",
        pairs.HEADER,
        comparison.rows(),
    )


def _on_and_off(harness: Harness, counter: TraceCounter, *flags: str) -> tuple[Recipe, Recipe]:
    plain = harness.onset(*flags, name="Tracing off")
    variables = (
        f"OTEL_EXPORTER_OTLP_ENDPOINT={counter.endpoint}",
        f"OTEL_BSP_SCHEDULE_DELAY={EXPORT_EVERY_MS}",
        "no_proxy=127.0.0.1",
    )
    return replace(plain, name="Tracing on", command=("env", *variables, *plain.command)), plain


async def _cached_cpu_s(harness: Harness, recipe: Recipe) -> float:
    """The server's CPU time for one cached turn, its export included."""
    count = harness.scaled(CACHED_TURNS)
    async with servers.running(recipe) as server:
        await harness.run("uncached", server.target, closed_loop([CACHED_TEXT]))
        before = server.cpu_s()
        plan = closed_loop([CACHED_TEXT] * count)
        await harness.run(f"cached, {server.name}", server.target, plan)
        await asyncio.sleep(2 * EXPORT_EVERY_MS / 1000)
        return (server.cpu_s() - before) / count
