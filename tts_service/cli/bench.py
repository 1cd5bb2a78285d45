"""The flags of `onset bench`."""

import math
import secrets
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import click

from onset.transport.rpc import DEFAULT_TARGET
from onset.transport.security import Tls
from tts_service.cli.client_options import api_key_option, tls_options
from tts_service.tools.bench.app import BenchSettings, bench
from tts_service.tools.bench.sweep import FIRST_SESSIONS, MOST_SESSIONS, Workload
from tts_service.tools.bench.targets import Endpoint, Failed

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
    rates = rate or ([] if sessions or p99_ms else [1.0])
    try:
        bench(BenchSettings(endpoint, workload, rates, sessions, p99_ms, output, plot))
    except Failed as error:
        raise click.ClickException(str(error)) from error


def _lines(file: TextIO | None) -> list[str]:
    if file is None:
        return []
    with suppress(UnicodeDecodeError):
        if lines := [line.strip() for line in file if line.strip()]:
            return lines
    raise click.UsageError("--texts should be UTF-8 text, with a turn on each line.")


def _check_outputs(output: Path | None, plot: Path | None) -> None:
    """Checks the paths first, so that a typing mistake does not lose a long run."""
    if plot and plot.suffix.lower() != ".svg":
        raise click.UsageError(f"The plot is an SVG, so name it {plot.stem}.svg.")
    for path in filter(None, (output, plot)):
        if not path.parent.is_dir():
            raise click.UsageError(f"There is no folder {path.parent}.")
