"""A section takes the harness and returns its findings. To add one, write it and list it here."""

from collections.abc import Awaitable, Callable

from benchmarks.harness import Harness
from benchmarks.results import Results
from benchmarks.sections import (
    alone,
    capacity,
    footprint,
    gateway,
    load,
    overhead,
    profile,
    savings,
    steps,
    tracing,
)

SECTIONS: dict[str, Callable[[Harness], Awaitable[Results]]] = {
    "idle": alone.idle,
    "throughput": capacity.throughput,
    "footprint": footprint.footprint,
    "load": load.plain_load,
    "load-mixed": load.mixed_load,
    "overload": load.plain_overload,
    "overload-mixed": load.mixed_overload,
    "cancel": savings.cancel,
    "cache": savings.cache,
    "sessions": capacity.sessions,
    "length": alone.length,
    "curve": capacity.curve,
    "profile": profile.profile,
    "gateway": gateway.gateway,
    "overhead": overhead.overhead,
    "steps": steps.steps,
    "tracing": tracing.tracing,
}
