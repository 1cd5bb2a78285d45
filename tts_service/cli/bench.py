"""`onset bench`: loads a running server, and reports what its listeners would have heard."""

import asyncio
import json
import math
import resource
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import click
from tqdm import tqdm

from onset.transport.rpc import DEFAULT_TARGET
from onset.transport.security import Tls
from tts_service.cli.client_options import api_key_option, tls_options
from tts_service.tools.bench import report
from tts_service.tools.bench.plans import Plan
from tts_service.tools.bench.plot import latency_plot
from tts_service.tools.bench.runner import Run, run
from tts_service.tools.bench.summary import summarize
from tts_service.tools.bench.sweep import FIRST_SESSIONS, MOST_SESSIONS, Sweep, Workload
from tts_service.tools.bench.targets import Endpoint, Failed, Target, connect
from tts_service.tools.bench.warm_up import warm_up

# ONSET_VOICE and its like mean something else to `onset serve`.
_SETTINGS = {"auto_envvar_prefix": "ONSET_BENCH", "show_default": True}
_option = partial(click.option, show_envvar=True)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


class _Range(click.FloatRange):
    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        return self.fail("expected a number", param, ctx) if math.isnan(number) else number


@dataclass(frozen=True, slots=True)
class _Levels:
    rates: Sequence[float]
    sessions: Sequence[int]
    p99_ms: float | None


@click.command("bench", context_settings=_SETTINGS)
@click.argument("target", default=DEFAULT_TARGET)
@_option(
    "--rate",
    type=_Range(0.01, 5_000),
    multiple=True,
    metavar="N",
    help="Poisson turns a second. Repeat it for several runs. With no load given, it is 1.",
)
@_option(
    "--burst",
    type=click.IntRange(1, 10_000),
    default=1,
    metavar="N",
    help="With --rate: turns come this many at once.",
)
@_option(
    "--sessions",
    type=click.IntRange(1, MOST_SESSIONS),
    multiple=True,
    metavar="N",
    help="Hold this many sessions instead. Repeat it for several runs.",
)
@_option(
    "--duty",
    type=_Range(0.001, 1),
    default=0.1,
    metavar="SHARE",
    help="How much of its time a session hears speech.",
)
@_option(
    "--p99-ms",
    type=_Range(1, 60_000),
    metavar="MS",
    help="Search for the most sessions that keep this p99 first sound, with no gap and at most "
    f"0.1% refused. It starts from --sessions, or {FIRST_SESSIONS}.",
)
@_option(
    "--tokens-per-second",
    type=_Range(1, 10_000),
    metavar="N",
    help="Send text as a language model writes it, rather than whole.",
)
@_option(
    "--duration",
    type=_Range(0.1, 86_400),
    metavar="SECONDS",
    help="Of each run. By default 30, or up to 120 if sessions need it for a p99.",
)
@_option(
    "--texts",
    type=click.File(encoding="utf-8-sig"),
    help="Your own turns, one a line, in place of the built-in English ones.",
)
@_option("--seed", type=int, help="Repeats a load. By default it is new, so that no cache has it.")
@_option("--voice", metavar="NAME", help="By default the server's own, or alloy for OpenAI's API.")
@api_key_option
@tls_options("server")
@_option("--model", default="tts-1", metavar="NAME", help="For OpenAI's API.")
@_option(
    "--sample-rate",
    type=click.IntRange(8_000, 192_000),
    default=24_000,
    metavar="HZ",
    help="Of the PCM from OpenAI's API, which does not say.",
)
@_option("--output", "-o", type=_OUTPUT, help="Write every sample to this JSON file.")
@_option("--plot", type=_OUTPUT, help="Draw first sound against load in this SVG file.")
def command(
    target: str,
    rate: tuple[float, ...],
    burst: int,
    sessions: tuple[int, ...],
    duty: float,
    p99_ms: float | None,
    tokens_per_second: float | None,
    duration: float | None,
    texts: TextIO | None,
    seed: int | None,
    voice: str | None,
    api_key: str | None,
    server_tls: Tls | None,
    model: str,
    sample_rate: int,
    output: Path | None,
    plot: Path | None,
) -> None:
    """Load a running server, and report what its listeners would have heard.

    \b
    TARGET is this machine's `onset serve`, or one of:
      HOST:PORT             gRPC (grpcs://HOST:PORT for TLS)
      ws://HOST:PORT        Onset's WebSocket
      http://HOST:PORT/v1   any server with OpenAI's speech API

    \b
    Examples:
      onset bench --rate 0.5 --rate 1 --rate 2 --plot latency.svg
      onset bench ws://127.0.0.1:8080 --sessions 100 --tokens-per-second 50
      onset bench --p99-ms 250
    """
    if (sessions or p99_ms) and (rate or burst > 1):
        raise click.UsageError("--rate and --burst do not go with --sessions or --p99-ms.")
    if p99_ms and len(sessions) > 1:
        raise click.UsageError("A search starts from one value of --sessions.")
    _check_outputs(output, plot)
    seed = secrets.randbelow(10**6) if seed is None else seed
    workload = Workload(seed, _lines(texts), duration, tokens_per_second or 0.0, burst, duty)
    endpoint = Endpoint(
        target, voice or "", api_key or "", model=model, sample_rate=sample_rate, tls=server_tls
    )
    levels = _Levels(rate or ([] if sessions or p99_ms else [1.0]), sessions, p99_ms)
    load_name = "Turns a second" if levels.rates else "Sessions"

    _allow_many_sockets()
    click.echo(f"Loading {target} with seed {seed}.")
    runs: dict[float, Run] = {}
    try:
        asyncio.run(_measure(endpoint, workload, levels, runs))
    except Failed as error:
        raise click.ClickException(f"cannot load {target}: {error}") from error
    finally:  # Even after Ctrl-C, keep the runs that finished.
        if output and runs:
            listed = [{"load": load, **report.raw(result)} for load, result in runs.items()]
            head = {"target": target, "load": load_name.lower(), "workload": asdict(workload)}
            _write(output, json.dumps({**head, "runs": listed}))
        if plot and runs:
            _write(plot, latency_plot({"": {n: summarize(r) for n, r in runs.items()}}, load_name))
    if not p99_ms and any(summarize(result).failed for result in runs.values()):
        raise click.ClickException("some turns failed")


async def _measure(
    endpoint: Endpoint, workload: Workload, levels: _Levels, runs: dict[float, Run]
) -> None:
    async with connect(endpoint) as target:
        pace = await warm_up(target, workload.text_stream("warm-up"))
        sweep = Sweep(workload, pace, partial(_play, target), runs)
        for rate in levels.rates:
            await sweep.at_rate(rate)
        if levels.p99_ms:
            first = levels.sessions[0] if levels.sessions else FIRST_SESSIONS
            most = await sweep.most_sessions(levels.p99_ms / 1000, first)
            click.echo(f"\n{report.search_result(most, levels.p99_ms, runs)}")
        else:
            for sessions in levels.sessions:
                await sweep.with_sessions(sessions)


async def _play(target: Target, title: str, plan: Plan) -> Run:
    click.echo(f"\n== {title}")
    total = sum(1 for session in plan.sessions for _ in session.turns)
    with tqdm(total=total, unit="turn", leave=False, disable=None, mininterval=0.5) as progress:
        result = await run(target, plan, progress.update)
    click.echo(report.describe(summarize(result)))
    return result


def _lines(file: TextIO | None) -> list[str]:
    if file is None:
        return []
    with suppress(UnicodeDecodeError):
        if lines := [line.strip() for line in file if line.strip()]:
            return lines
    raise click.UsageError("--texts should be UTF-8 text, with a turn on each line.")


def _check_outputs(output: Path | None, plot: Path | None) -> None:
    """Before the run, rather than lose it."""
    if plot and plot.suffix.lower() != ".svg":
        raise click.UsageError(f"The plot is an SVG, so name it {plot.stem}.svg.")
    for path in filter(None, (output, plot)):
        if not path.parent.is_dir():
            raise click.UsageError(f"There is no folder {path.parent}.")


def _allow_many_sockets() -> None:
    """macOS starts with 256 files and Linux with 1,024, and the server would get the blame."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (max(soft, min(MOST_SESSIONS + 200, hard)), hard)
        )


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise click.ClickException(f"cannot write {path}: {error.strerror}") from error
