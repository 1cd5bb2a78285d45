"""Sections that send one turn at a time to an idle server."""

from itertools import islice

from benchmarks import servers
from benchmarks.harness import HEADLINE_TURNS, Harness, audio_seconds
from benchmarks.results import Results, ms, percentile_cell, sooner_cell
from tts_service.tools.bench.summary import summarize

LENGTH_GROUPS, GROUP_SENTENCES = 2, 10


async def idle(harness: Harness) -> Results:
    rivals = [await harness.ours(), await harness.server(servers.stock_piper(1, harness.cores))]
    texts = list(islice(harness.sentences("idle"), harness.scaled(HEADLINE_TURNS)))
    ours, stock = summaries = list(map(summarize, await harness.one_by_one("idle", rivals, texts)))
    rows = [
        [
            server.name,
            str(summary.spoken),
            percentile_cell(summary.first_sound, 50),
            percentile_cell(summary.first_sound, 95),
            percentile_cell(summary.enough_audio, 50),
        ]
        for server, summary in zip(rivals, summaries, strict=True)
    ]
    ratios = [
        sooner_cell(ours.first_sound, stock.first_sound, 50),
        sooner_cell(ours.first_sound, stock.first_sound, 95),
        sooner_cell(ours.enough_audio, stock.enough_audio, 50),
    ]
    return Results(
        "First sound, idle",
        f"{len(texts)} turns of one sentence (2 to 10 s), each sent to both servers, one at a "
        "time. Piper has all cores on the sentence, its fastest setting when idle. "
        "Times are in ms.",
        ["Server", "Turns", "First sound p50", "p95", "500 ms of audio p50"],
        [*rows, ["Onset is sooner by", "", *ratios]],
    )


async def length(harness: Harness) -> Results:
    """Cost against turn length. Each row has the same words, so only their grouping differs."""
    rivals = [await harness.ours(), await harness.server(servers.stock_piper(harness.cores, 1))]
    sentences = harness.sentences("length")
    size = min(GROUP_SENTENCES, harness.scaled(GROUP_SENTENCES))
    groups = [list(islice(sentences, size)) for _ in range(harness.scaled(LENGTH_GROUPS))]
    shapes = {
        "One sentence": [one for group in groups for one in group],
        f"{size} sentences": [" ".join(group) for group in groups],
        f"{size}, joined into one": [" ".join(group).replace(". ", ", ") for group in groups],
    }
    rows = []
    for server in rivals:
        for shape, texts in shapes.items():
            cpu_before = server.cpu_s()
            (run,) = await harness.one_by_one(shape, [server], texts)
            cpu = ms((server.cpu_s() - cpu_before) / audio_seconds(run))
            first_sound = percentile_cell(summarize(run).first_sound, 50)
            rows.append([server.name, shape, str(len(texts)), first_sound, cpu])
    return Results(
        "Cost against text length",
        f"The same {size * len(groups)} sentences in each row, on an idle server. Times are in ms.",
        ["Server", "Turn", "Turns", "First sound p50", "CPU time an audio second"],
        rows,
    )
