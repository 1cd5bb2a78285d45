"""What it costs to export every turn."""

import asyncio
from collections.abc import Sequence
from itertools import islice
from statistics import median

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.results import Results
from benchmarks.servers import Recipe, Server
from benchmarks.trace_counter import counting_traces
from tts_service.tools.bench.plans import closed_loop
from tts_service.tools.bench.summary import summarize
from tts_service.tools.bench.texts import sentence
from tts_service.tools.bench.warm_up import warm_up

PAIRS = 60
ROUNDS = 8
WORDS = 5
"""Tracing does the same before any first sound, so short texts give more pairs for the time."""
TURNS_PER_CORE = 6
CACHED_TURNS = 400
CACHED_TEXT = "Thank you for calling. Your order has shipped. It should arrive on Friday."
EXPORT_EVERY_MS = 500
"""The default of 5 s would move most exports into the other server's time."""


async def tracing(harness: Harness) -> Results:
    plain = servers.onset("--cache-mb", "64")
    async with counting_traces() as counter:
        variables = (
            f"OTEL_EXPORTER_OTLP_ENDPOINT={counter.endpoint}",
            f"OTEL_BSP_SCHEDULE_DELAY={EXPORT_EVERY_MS}",
            "no_proxy=127.0.0.1",
        )
        async with (
            servers.running(Recipe("Tracing off", plain.command)) as off,
            servers.running(Recipe("Tracing on", ["env", *variables, *plain.command])) as on,
        ):
            for server in (off, on):
                await warm_up(server.target, harness.texts("warm-up"))
                await harness.run("uncached", server.target, closed_loop([CACHED_TEXT]))
            await _last_export()
            counter.traces = 0
            sounds = await _first_sounds_ms(harness, [off, on])
            speeds = await _audio_per_s(harness, [off, on])
            await _last_export()
            cpu_ms = [await _cached_cpu_ms(harness, server) for server in (off, on)]

    turns = harness.scaled(PAIRS) + harness.scaled(ROUNDS) * TURNS_PER_CORE * harness.cores
    turns += harness.scaled(CACHED_TURNS)
    median(traced - untraced for untraced, traced in zip(*sounds, strict=True))
    losses = [100 * (1 - traced / untraced) for untraced, traced in zip(*speeds, strict=True)]
    return Results(
        "Tracing",
        f"Two servers take the same texts by turns: {len(sounds[0])} phrases while idle, and "
        f"{len(losses)} closed loops. One exports by OTLP to a receiver on the same cores. Costs "
        f"are median differences within a pair; for throughput they ran from {min(losses):.1f}% "
        f"to {max(losses):.1f}%. A cached turn of three sentences shows the cost without the "
        "model's noise.",
        ["Server", "First sound p50, ms", "Audio seconds per second", "CPU a cached turn, ms"],
        [
            [server.name, f"{median(sound):.1f}", f"{median(speed):.1f}", f"{cpu:.1f}"]
            for server, sound, speed, cpu in zip((off, on), sounds, speeds, cpu_ms, strict=True)
        ],
    )


async def _last_export() -> None:
    await asyncio.sleep(1.5 * EXPORT_EVERY_MS / 1000)


async def _cached_cpu_ms(harness: Harness, server: Server) -> float:
    count, before = harness.scaled(CACHED_TURNS), server.cpu_s()
    await harness.run(f"cached, {server.name}", server.target, closed_loop([CACHED_TEXT] * count))
    await _last_export()
    return 1000 * (server.cpu_s() - before) / count


async def _first_sounds_ms(harness: Harness, pair: Sequence[Server]) -> list[list[float]]:
    random, times = harness.random("tracing"), {server.name: list[float]() for server in pair}
    for _ in range(harness.scaled(PAIRS)):
        text = " ".join(sentence(random).split()[:WORDS])
        pair = pair[::-1]
        for server in pair:
            run = await harness.run(f"idle, {server.name}", server.target, closed_loop([text]))
            times[server.name] += (1000 * each for each in summarize(run).first_sound.values)
    return list(times.values())


async def _audio_per_s(harness: Harness, pair: Sequence[Server]) -> list[list[float]]:
    texts, speeds = harness.texts("tracing"), {server.name: list[float]() for server in pair}
    for _ in range(harness.scaled(ROUNDS)):
        batch = sorted(islice(texts, TURNS_PER_CORE * harness.cores), key=len, reverse=True)
        pair = pair[::-1]
        for server in pair:
            plan = closed_loop(batch, clients=2 * harness.cores)
            run = await harness.run(f"throughput, {server.name}", server.target, plan)
            audio_s = sum(c.seconds for sample in run.samples for c in sample.timeline.chunks)
            speeds[server.name].append(audio_s / run.duration_s)
    return list(speeds.values())
