"""The body of `onset bench`: runs a sweep, prints each run's report and writes the output files."""

import asyncio
import json
import resource
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm

from tts_service.tools.bench import report
from tts_service.tools.bench.plans import Plan
from tts_service.tools.bench.plot import latency_plot
from tts_service.tools.bench.runner import Run, run, warm_up
from tts_service.tools.bench.summary import summarize
from tts_service.tools.bench.sweep import FIRST_SESSIONS, MOST_SESSIONS, Sweep, Workload
from tts_service.tools.bench.targets import Endpoint, Failed, Target, connect


@dataclass(frozen=True, slots=True)
class BenchSettings:
    endpoint: Endpoint
    workload: Workload
    rates: Sequence[float]
    sessions: Sequence[int]
    p99_ms: float | None
    """If set, search for the most sessions that keep this p99, starting from `sessions`."""
    output: Path | None
    plot: Path | None


def bench(settings: BenchSettings) -> None:
    """Raises `Failed`, with a message for the user, when the command should exit with 1."""
    address = settings.endpoint.address
    allow_sockets(MOST_SESSIONS)
    print(f"Loading {address} with seed {settings.workload.seed}.", flush=True)
    runs: dict[float, Run] = {}
    try:
        asyncio.run(_sweep(settings, runs))
    except Failed as error:
        raise Failed(f"cannot load {address}: {error}") from error
    finally:
        if runs:  # Those that finished are kept, even after Ctrl-C.
            _save(settings, runs)
    if not settings.p99_ms and any(summarize(result).failed for result in runs.values()):
        raise Failed("some turns failed")


def allow_sockets(count: int) -> None:
    """Raises the open-file limit, whose default (256 on macOS) would look like a server's fault."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(count + 200, hard)), hard))


async def _sweep(settings: BenchSettings, runs: dict[float, Run]) -> None:
    async with connect(settings.endpoint) as target:
        characters_per_s = await warm_up(target, settings.workload.text_stream("warm-up"))
        sweep = Sweep(settings.workload, characters_per_s, partial(_play, target), runs)
        for rate in settings.rates:
            await sweep.at_rate(rate)
        if settings.p99_ms:
            first = settings.sessions[0] if settings.sessions else FIRST_SESSIONS
            most = await sweep.most_sessions(settings.p99_ms / 1000, first)
            print(f"\n{report.search_result(most, settings.p99_ms, runs)}", flush=True)
        else:
            for sessions in settings.sessions:
                await sweep.with_sessions(sessions)


async def _play(target: Target, title: str, plan: Plan) -> Run:
    print(f"\n== {title}", flush=True)
    total = sum(1 for session in plan.sessions for _ in session.turns)
    with tqdm(total=total, unit="turn", leave=False, disable=None, mininterval=0.5) as progress:
        result = await run(target, plan, progress.update)
    print(report.describe(summarize(result)), flush=True)
    return result


def _save(settings: BenchSettings, runs: Mapping[float, Run]) -> None:
    load_name = "Turns a second" if settings.rates else "Sessions"
    if settings.output:
        document = {
            "target": settings.endpoint.address,
            "load": load_name.lower(),
            "workload": asdict(settings.workload),
            "runs": [{"load": load, **report.raw(result)} for load, result in runs.items()],
        }
        _write(settings.output, json.dumps(document))
    if settings.plot:
        summaries = {load: summarize(result) for load, result in runs.items()}
        _write(settings.plot, latency_plot({"": summaries}, load_name))


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Failed(f"cannot write {path}: {error.strerror}") from error
