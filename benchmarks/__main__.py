"""`python -m benchmarks`: prints each section's Markdown, and saves it with its raw samples."""

import json
import signal
from collections.abc import Sequence
from dataclasses import asdict
from time import perf_counter

import click
import psutil
import uvloop

from benchmarks import machine
from benchmarks.harness import BenchOptions, open_harness
from benchmarks.sections import GROUPS, SECTIONS, chosen
from benchmarks.servers import OUTPUT
from tts_service.errors import SetupError
from tts_service.tools.bench.targets import Failed

_QUICK_SCALE = 0.25
_BUSY_PERCENT = 10


@click.command(
    epilog=f"Sections: {', '.join(SECTIONS)}. `headlines` stands for "
    f"{', '.join(GROUPS['headlines'])}. With none named, all but `against` run."
)
@click.argument("names", nargs=-1, type=click.Choice([*GROUPS, *SECTIONS]), metavar="[SECTION]...")
@click.option("--quick", is_flag=True, help="A quarter of the samples: a check, not a result.")
@click.option(
    "--scale", type=click.FloatRange(0.01, 100), default=1.0, help="Multiplies the samples."
)
@click.option("--seed", default=0, help="Chooses the texts and their arrival times.")
@click.option("--runtime", default="auto", metavar="NAME", help="Passed to every `onset serve`.")
@click.option(
    "--commit",
    metavar="REV",
    help="The commit to compare with, in `against`, `traffic`, `articles` and `unary-memory`.",
)
@click.option(
    "--sessions",
    type=click.IntRange(1, 10_000),
    multiple=True,
    metavar="N",
    help="For `sessions`: hold this many. Repeat it for several runs.",
)
@click.option(
    "--kokoro",
    default=BenchOptions().kokoro,
    metavar="SOURCE",
    help="Kokoro's hub id or folder, for `kokoro` and `kokoro-quality`.",
)
def main(
    names: tuple[str, ...],
    quick: bool,
    scale: float,
    seed: int,
    runtime: str,
    commit: str | None,
    sessions: tuple[int, ...],
    kokoro: str,
) -> None:
    """Measure Onset beside stock Piper. On two cores the headlines take about 15 minutes."""
    sections = chosen(names)
    if "against" in sections and not commit:
        raise click.UsageError("`against` needs --commit.")
    scale *= _QUICK_SCALE if quick else 1
    options = BenchOptions(seed, scale, runtime, commit, sessions, kokoro)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    try:
        uvloop.run(_run(sections, options))
    except (SetupError, Failed) as error:
        raise click.ClickException(str(error)) from error


async def _run(names: Sequence[str], options: BenchOptions) -> None:
    conditions = (
        f"{machine.describe()} Runtime {options.runtime}, seed {options.seed}, "
        f"scale {options.scale:g}."
    )
    if (busy := psutil.cpu_percent(interval=0.5)) > _BUSY_PERCENT:
        conditions += f" Other programs were using {busy:.0f}% of the machine."
    click.echo(conditions)
    async with open_harness(options) as harness:
        for name in names:
            began = perf_counter()
            results = await SECTIONS[name](harness)
            runs, warnings = harness.take_records()
            markdown = "\n\n".join([results.markdown(), *(f"> {line}" for line in warnings)])
            record = {"machine": conditions, **asdict(results), "warnings": warnings, "runs": runs}
            click.echo(f"\n{markdown}")
            (OUTPUT / f"{name}.md").write_text(f"{markdown}\n", encoding="utf-8")
            (OUTPUT / f"{name}.json").write_text(json.dumps(record))
            click.echo(f"[{name}: {perf_counter() - began:.0f} s, {OUTPUT / name}.md]", err=True)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
