"""Pocket at two released sizes, beside its makers' own streaming call.

The weights are random. That changes the sound and not the cost, once the length is fixed.
"""

import asyncio
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter, process_time
from typing import TYPE_CHECKING

import onset
from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.results import Results, median_and_range, ms, times

if TYPE_CHECKING:
    from benchmarks.stock_pocket import StockPocket

MODELS = {"7M": "english_7m_2026-10", "100M": "english"}
CLIP_S, FRAMES = 10, 40
IDLE_TURNS, TOGETHER, ROUNDS = 12, 8, 3
_CORPUS_SENTENCES = 500
_REST_S = 0.3
"""After a turn is cancelled, so that its last pass has ended."""


@dataclass(frozen=True, slots=True)
class _Round:
    audio_s: float
    elapsed_s: float
    cpu_s: float


async def pocket(harness: Harness) -> Results:
    # These import torch, which the load generator of other sections is better off without.
    from benchmarks.random_pocket import write_fixed_length, write_profile
    from benchmarks.stock_pocket import StockPocket, prefix_seconds

    rows = []
    for size, model in MODELS.items():
        sentences = harness.sentences("pocket")
        with tempfile.TemporaryDirectory(dir=servers.OUTPUT) as folder:
            corpus = islice(sentences, _CORPUS_SENTENCES)
            config = write_fixed_length(Path(folder, "model"), model, corpus, FRAMES)
            profile = write_profile(Path(folder, "voice"), config, CLIP_S)
            stock = StockPocket(config, profile / "clip.wav")
            async with servers.running(harness.onset(voice=f"pocket:{profile}")) as server:
                own = await _compare(harness, server, stock, sentences)
            saved_s = prefix_seconds(config, profile / "clip.wav", harness.options.runtime)
        own.append(["Saved by the prefix cache on each segment, ms", ms(saved_s), "", ""])
        rows += [[size, *row] for row in own]
    return Results(
        "Pocket",
        f"Random weights at the released sizes, a voice cloned from {CLIP_S} s, and sentences that "
        f"last {FRAMES} frames. Onset is called over gRPC, and the makers' `generate_audio_stream` "
        f"in process, with its two threads. First audio is of {harness.scaled(IDLE_TURNS)} turns "
        f"while idle. In each of {harness.scaled(ROUNDS)} rounds, Onset gets {TOGETHER} turns at "
        "once with batch priority. The makers' call is not thread-safe, so takes them in turn. A "
        "process for each core would make at most its rate for a CPU second on each.",
        ["Size", "Measure", "Onset", "Makers", "Ratio"],
        rows,
    )


async def _compare(
    harness: Harness, server: servers.Server, stock: "StockPocket", sentences: Iterator[str]
) -> list[list[str]]:
    our_waits, their_waits, ours, theirs = [], [], [], []
    async with onset.AsyncClient(server.grpc) as client:
        for text in islice(sentences, 1 + harness.scaled(IDLE_TURNS)):
            our_waits.append(await _first_audio_s(client, text))
            await asyncio.sleep(_REST_S)
            their_waits.append(stock.first_audio_s(text))
        for _ in range(harness.scaled(ROUNDS)):
            texts = list(islice(sentences, TOGETHER))
            ours.append(await _together(client, server, texts))
            began, cpu_before_s = perf_counter(), process_time()
            audio_s = sum(map(stock.audio_s, texts))
            theirs.append(_Round(audio_s, perf_counter() - began, process_time() - cpu_before_s))

    our_wait, their_wait = median(our_waits[1:]), median(their_waits[1:])  # One to warm up.
    per_second = [[each.audio_s / each.elapsed_s for each in side] for side in (ours, theirs)]
    per_cpu_second = [[each.audio_s / each.cpu_s for each in side] for side in (ours, theirs)]
    return [
        ["First audio p50, ms", ms(our_wait), ms(their_wait), times(their_wait / our_wait)],
        [f"Audio seconds per second, {TOGETHER} turns", *_rates(*per_second)],
        ["Audio seconds per CPU second", *_rates(*per_cpu_second)],
    ]


def _rates(ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    return [f"{median(ours):.1f}", f"{median(theirs):.1f}", median_and_range(ratios, times)]


async def _first_audio_s(client: onset.AsyncClient, text: str) -> float:
    began = perf_counter()
    async with client.stream(text) as turn:
        await anext(event async for event in turn if isinstance(event, onset.Audio))
        return perf_counter() - began


async def _together(
    client: onset.AsyncClient, server: servers.Server, texts: Sequence[str]
) -> _Round:
    began, cpu_before_s = perf_counter(), server.cpu_s()
    turns = (client.synthesize(text, priority="batch", sentence_pause_ms=0) for text in texts)
    spoken = await asyncio.gather(*turns)
    audio_s = sum(speech.audio_ms for speech in spoken) / 1000
    return _Round(audio_s, perf_counter() - began, server.cpu_s() - cpu_before_s)
