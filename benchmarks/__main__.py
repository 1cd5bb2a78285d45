"""`python -m benchmarks`: Markdown on stdout, raw samples under build/."""

import json
import signal
from collections.abc import Sequence
from dataclasses import asdict
from time import perf_counter

import click
import psutil
import uvloop

from benchmarks import machine
from benchmarks.harness import open_harness
from benchmarks.sections import SECTIONS
from benchmarks.servers import OUTPUT
from tts_service.errors import SetupError
from tts_service.tools.bench.targets import Failed

_QUICK_SCALE = 0.25
_BUSY_PERCENT = 10


@click.command(epilog=f"Sections: {', '.join(SECTIONS)}.")
@click.argument("names", nargs=-1, type=click.Choice(list(SECTIONS)), metavar="[SECTION]...")
@click.option("--quick", is_flag=True, help="A quarter of the samples: a check, not a result.")
@click.option(
    "--scale", type=click.FloatRange(0.05, 100), default=1.0, help="Multiplies the samples."
)
@click.option("--seed", default=0, help="Chooses the texts and their arrival times.")
def main(names: tuple[str, ...], quick: bool, scale: float, seed: int) -> None:
    """Measure Onset beside stock Piper. All sections take about 25 minutes."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    try:
        uvloop.run(_run(names or list(SECTIONS), seed, scale * (_QUICK_SCALE if quick else 1)))
    except (SetupError, Failed) as error:
        raise click.ClickException(str(error)) from error


async def _run(names: Sequence[str], seed: int, scale: float) -> None:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    conditions = f"{machine.describe()} Seed {seed}, scale {scale:g}."
    click.echo(conditions)
    if (busy := psutil.cpu_percent(interval=0.5)) > _BUSY_PERCENT:
        click.echo(f"\n> Other programs are using {busy:.0f}% of this machine.")
    async with open_harness(seed, scale) as harness:
        for name in names:
            began = perf_counter()
            findings = await SECTIONS[name](harness)
            runs, warnings = harness.take_records()
            for block in [findings.markdown(), *(f"> {warning}" for warning in warnings)]:
                click.echo(f"\n{block}")
            record = {"machine": conditions, **asdict(findings), "warnings": warnings, "runs": runs}
            (OUTPUT / f"{name}.json").write_text(json.dumps(record))
            click.echo(f"[{name}: {perf_counter() - began:.0f} s, {OUTPUT / name}.json]", err=True)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
