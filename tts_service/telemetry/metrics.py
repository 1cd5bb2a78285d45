"""The service's instruments. Every attribute takes its values from a small, closed set."""

from collections.abc import Callable, Mapping

from opentelemetry import metrics
from opentelemetry.metrics import Observation

_TEN_MS_STEPS = [step / 100 for step in range(1, 21)]
_SECONDS = [0.002, 0.005, *_TEN_MS_STEPS, 0.25, 0.3, 0.4, 0.5, 0.75, 1, 2, 5, 10, 30]
_FACTORS = [0.002, 0.005, *_TEN_MS_STEPS[:10], 0.15, 0.2, 0.3, 0.5, 0.75, 1, 2, 5]
_STEPS = [4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 64]

_meter = metrics.get_meter("onset")

first_audio = _meter.create_histogram(
    "onset.first_audio",
    "s",
    "From a turn's first speakable text to its first audio",
    explicit_bucket_boundaries_advisory=_SECONDS,
)
queue_wait = _meter.create_histogram(
    "onset.queue_wait",
    "s",
    "How long a segment waited for its first slot",
    explicit_bucket_boundaries_advisory=_SECONDS,
)
slack = _meter.create_histogram(
    "onset.slack",
    "s",
    "The least time by which a segment's audio beat its listener; zero if it was late",
    explicit_bucket_boundaries_advisory=[0, *_SECONDS],
)
real_time_factor = _meter.create_histogram(
    "onset.real_time_factor",
    "1",
    "Model time over audio time, for a segment",
    explicit_bucket_boundaries_advisory=_FACTORS,
)
steps = _meter.create_histogram(
    "onset.steps",
    "{step}",
    "The steps of a segment, by the reason for that count",
    explicit_bucket_boundaries_advisory=_STEPS,
)
turns = _meter.create_counter("onset.turns", "{turn}", "Turns that have ended, by outcome")
open_turns = _meter.create_up_down_counter("onset.turns.open", "{turn}", "Calls in progress")
gaps = _meter.create_counter("onset.gaps", "{gap}", "Times that audio came too late for a listener")
audio = _meter.create_counter("onset.audio", "s", "Audio sent")
cache_lookups = _meter.create_counter("onset.cache.lookups", "{segment}", "Segments, by cache hit")
load = _meter.create_counter(
    "onset.load", "s", "The load that admission sees, summed over time: its rate is the mean load"
)
loop_busy = _meter.create_counter("onset.loop.busy", "s", "CPU time that the event loop has used")


def observe_slots(slots: Mapping[str, int], busy_seconds: Callable[[str], float]) -> None:
    """Slot use is the rate of the second instrument over the first."""

    def by_device(value: Callable[[str], float]) -> list[metrics.CallbackT]:
        return [lambda _: [Observation(value(name), {"device": name}) for name in slots]]

    _meter.create_observable_gauge(
        "onset.slots", by_device(slots.__getitem__), "{slot}", "Passes that can run at once"
    )
    _meter.create_observable_counter(
        "onset.slots.busy", by_device(busy_seconds), "s", "Time that slots have spent in passes"
    )
