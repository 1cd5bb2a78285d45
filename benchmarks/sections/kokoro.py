"""Kokoro's speed, beside its own ONNX file run a sentence at a time."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import grpc

from benchmarks import servers
from benchmarks.harness import Harness, audio_seconds
from benchmarks.listener import Listener, gaps_among, whole
from benchmarks.results import Results, number, percentile_cell, sooner_cell, times
from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tts_service.engines.kokoro.files import DEFAULT_SPEAKER, find_files
from tts_service.tools.bench.summary import summarize

IDLE_TURNS, CPU_TURNS = 40, 12
LISTEN_S, APART_S, SENTENCES_HEARD = 40.0, 2.0, 12
MOST_PER_CORE = 4


def kokoro_folder(harness: Harness) -> Path:
    return find_files(harness.options.kokoro, [DEFAULT_SPEAKER]).folder.resolve()


async def kokoro(harness: Harness) -> Results:
    folder, cores = kokoro_folder(harness), harness.cores
    ours = await harness.server(harness.onset("--voice", servers.VOICE, voice=f"kokoro:{folder}"))
    sentences = harness.sentences("kokoro")

    texts = list(islice(sentences, harness.scaled(IDLE_TURNS)))
    rivals = [ours, await harness.server(servers.stock_kokoro(folder, 1, cores))]
    waits = [summarize(run).first_sound for run in await harness.one_by_one("idle", rivals, texts)]
    rows = [
        [
            f"First sound p{percent}, ms",
            *(percentile_cell(wait, percent) for wait in waits),
            sooner_cell(waits[0], waits[1], percent),
        ]
        for percent in (50, 95)
    ]

    few = texts[: harness.scaled(CPU_TURNS)]
    rivals = [ours, await harness.server(servers.stock_kokoro(folder, 1, 1))]
    before = [server.cpu_s() for server in rivals]
    runs = await harness.one_by_one("cpu", rivals, few)
    cpu_s = [server.cpu_s() - began for server, began in zip(rivals, before, strict=True)]
    speeds = [audio_seconds(run) / seconds for run, seconds in zip(runs, cpu_s, strict=True)]
    rows.append(["CPU seconds", *map(number, cpu_s), times(cpu_s[1] / cpu_s[0])])
    rows.append(["Audio seconds for each", *(f"{speed:.2f}" for speed in speeds), ""])

    crowd = ["kokoro"] * MOST_PER_CORE * cores
    for label, voices in ("Kokoro", crowd), ("Piper and Kokoro", [servers.VOICE, *crowd]):
        heard = await _listen(ours, voices, sentences, LISTEN_S * min(harness.scale, 1))
        rows.append([f"{label} listeners", heard, "", ""])
    return Results(
        "Kokoro",
        f"First sound is of {len(texts)} sentences on an idle server, where stock has all cores. "
        f"CPU time is for {len(few)} of them, where stock has one thread. Listeners come "
        f"{APART_S:g} s apart with {SENTENCES_HEARD} sentences each, and all then hear "
        f"{LISTEN_S:g} s together. In the last row, the first has a Piper voice.",
        ["Measure", "Onset", "Stock", "Ratio"],
        rows,
    )


async def _listen(
    server: servers.Server, voices: Sequence[str], sentences: Iterator[str], for_s: float
) -> str:
    async with grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS) as channel:

        async def one(index: int, voice: str) -> Listener:
            text = " ".join(islice(sentences, SENTENCES_HEARD))
            await asyncio.sleep(index * APART_S)
            left_s = (len(voices) - index) * APART_S + for_s
            script = whole(text, voice=voice, sentence_pause_ms=0)
            return await Listener(TextToSpeechServiceStub(channel)).listen(script, left_s)

        return gaps_among(await asyncio.gather(*(one(*each) for each in enumerate(voices))))
