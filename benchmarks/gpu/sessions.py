"""The sessions that one server holds on a GPU, measured at the client."""

import json
import signal
from collections.abc import Sequence
from dataclasses import asdict

import click
import torch
import uvloop

from benchmarks import machine, servers
from benchmarks.harness import BenchOptions, open_harness
from benchmarks.results import Results, percentile_cell
from benchmarks.sections.load import LOAD_HEADER, load_cells
from benchmarks.sections.sessions import DUTY, session_profile
from tts_service.engines.placement import choose_placement
from tts_service.errors import SetupError
from tts_service.tools.bench.plans import held
from tts_service.tools.bench.summary import summarize
from tts_service.tools.bench.targets import Failed

SESSIONS = (800, 1600, 3200)
SESSIONS_S = 40.0


@click.command()
@click.option(
    "--device",
    type=click.Choice(["cuda", "cpu"]),
    default="cuda",
    help="cpu, with a small --scale, checks the benchmark itself.",
)
@click.option(
    "--scale",
    type=click.FloatRange(0.001, 10),
    default=1.0,
    help="Multiplies the sessions.",
)
@click.option("--seconds", default=SESSIONS_S, help="Of each run of held sessions.")
@click.option("--seed", default=0, help="Chooses the texts and their arrival times.")
def main(device: str, scale: float, seconds: float, seed: int) -> None:
    """Measure the sessions that a server holds on one GPU."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    try:
        choose_placement(device, "torch")
        gpu = torch.cuda.get_device_name() if device == "cuda" else "No GPU"
        conditions = f"{gpu}, torch {torch.__version__}. {machine.describe()} Seed {seed}."
        click.echo(conditions)
        counts = [max(round(scale * count), 1) for count in SESSIONS]
        sessions, warnings = uvloop.run(_sessions(device, counts, seconds, seed))
    except (SetupError, Failed) as error:
        raise click.ClickException(str(error)) from error
    for block in [sessions.markdown(), *(f"> {warning}" for warning in warnings)]:
        click.echo(f"\n{block}")
    record = {"machine": conditions, "results": [asdict(sessions)]}
    (servers.OUTPUT / "gpu.json").write_text(json.dumps(record | {"warnings": warnings}))


async def _sessions(
    device: str, counts: Sequence[int], duration_s: float, seed: int
) -> tuple[Results, list[str]]:
    async with open_harness(BenchOptions(seed, scale=0.2, runtime="torch")) as harness:
        server = await harness.server(harness.onset("--device", device))
        profile = session_profile(harness, await harness.capacity(server))
        summaries = []
        for count in counts:
            label = f"{count} sessions"
            plan = held(harness.texts(label), harness.random(label), count, duration_s, profile)
            summaries.append(summarize(await harness.run(label, server.target, plan)))
        _, warnings = harness.take_records()
    results = Results(
        "Held sessions",
        f"At {DUTY:.0%} duty for {duration_s:g} s, measured at the client. Times are in ms.",
        ["Sessions", *LOAD_HEADER, "First sound p99"],
        [
            [f"{count:,}", *load_cells(summary), percentile_cell(summary.first_sound, 99)]
            for count, summary in zip(counts, summaries, strict=True)
        ],
    )
    return results, warnings


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.gpu.sessions")
