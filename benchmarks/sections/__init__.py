"""The sections. Each is a function from the harness to its results; list a new one here."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from benchmarks.harness import Harness
from benchmarks.results import Results
from benchmarks.sections import (
    against,
    fidelity,
    footprint,
    gateway,
    idle,
    kokoro,
    kokoro_quality,
    load,
    overhead,
    pocket,
    profile,
    reload,
    savings,
    sessions,
    steps,
    throughput,
    tracing,
    traffic,
    transports,
    watermark,
)
from benchmarks.servers import HIGH_VOICE

Section = Callable[[Harness], Awaitable[Results]]

_HEADLINES: dict[str, Section] = {
    "idle": idle.idle,
    "throughput": throughput.throughput,
    "footprint": footprint.footprint,
    "load": load.load,
    "overload": load.overload,
    "sessions": sessions.sessions,
    "throughput-high": partial(throughput.throughput, voice=HIGH_VOICE),
    "fidelity": fidelity.fidelity,
}
SECTIONS: dict[str, Section] = {
    **_HEADLINES,
    "kokoro": kokoro.kokoro,
    "kokoro-quality": kokoro_quality.kokoro_quality,
    "pocket": pocket.pocket,
    "load-mixed": load.mixed_load,
    "overload-mixed": load.mixed_overload,
    "curve": load.curve,
    "traffic": traffic.traffic,
    "articles": traffic.articles,
    "unary-memory": traffic.unary_memory,
    "reload": reload.reload,
    "cancel": savings.cancel,
    "cache": savings.cache,
    "length": idle.length,
    "profile": profile.profile,
    "gateway": gateway.gateway,
    "transports": transports.transports,
    "overhead": overhead.overhead,
    "steps": steps.steps,
    "tracing": tracing.tracing,
    "watermark": watermark.watermark,
    "against": against.against,
}
GROUPS = {"headlines": list(_HEADLINES)}


def chosen(names: Sequence[str]) -> list[str]:
    """The sections to run for these arguments.

    They run in the order above, so that `throughput` measures the capacities, interleaved, before
    any section that reuses them.
    """
    wanted = {section for name in names for section in GROUPS.get(name, [name])}
    return [name for name in SECTIONS if name in wanted or not (names or name == "against")]
