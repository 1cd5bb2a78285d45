"""One turn at a time, on an idle server."""

from benchmarks.harness import Harness
from benchmarks.results import Results, percentile_cell, times_lower
from tts_service.tools.bench.report import milliseconds
from tts_service.tools.bench.summary import summarize
from tts_service.tools.bench.texts import sentence

LENGTH_GROUPS = 2


async def idle(harness: Harness) -> Results:
    rivals = await harness.everyone()
    summaries = await harness.idle(rivals)
    ours, *stock = (summary.first_sound.percentile(50) for summary in summaries)
    times_lower(ours, stock)
    return Results(
        "First sound, idle",
        f"{summaries[0].turns} turns, one at a time. Times are in ms.",
        ["Server", "First sound p50", "p95", "First byte p50", "500 ms of audio p50"],
        [
            [
                server.name,
                percentile_cell(summary.first_sound, 50),
                percentile_cell(summary.first_sound, 95),
                percentile_cell(summary.first_byte, 50),
                percentile_cell(summary.enough_audio, 50),
            ]
            for server, summary in zip(rivals, summaries, strict=True)
        ],
    )


async def length(harness: Harness) -> Results:
    """The same words in each row, so that only their grouping differs."""
    rivals, random = await harness.everyone(), harness.random("length")
    groups = [[sentence(random) for _ in range(10)] for _ in range(harness.scaled(LENGTH_GROUPS))]
    shapes = {
        "1×, one sentence": [one for group in groups for one in group],
        "10×, ten sentences": [" ".join(group) for group in groups],
        "10×, as one sentence": [" ".join(group).replace(". ", ", ") for group in groups],
    }
    rows = []
    for server in rivals[:1] + rivals[-1:]:
        for shape, texts in shapes.items():
            cpu_before = server.cpu_s()
            (run,) = await harness.one_by_one(shape, [server], texts)
            cpu_s = server.cpu_s() - cpu_before
            audio_s = sum(c.seconds for sample in run.samples for c in sample.timeline.chunks)
            first_sound = percentile_cell(summarize(run).first_sound, 50)
            costs = [milliseconds(cpu_s / len(texts)), milliseconds(cpu_s / audio_s)]
            rows.append([server.name, shape, first_sound, *costs])
    return Results(
        "Cost against text length",
        f"The same {10 * len(groups)} sentences in each row, on an idle server. Times are in ms.",
        ["Server", "Turn", "First sound p50", "CPU time a turn", "CPU time an audio second"],
        rows,
    )
