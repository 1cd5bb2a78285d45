"""`onset say --trace`: each turn's spans, drawn on stderr when it ends."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.trace import format_trace_id
from tqdm import tqdm

SEGMENTS_SHOWN = 4
_BAR_COLUMNS = 32
_NAME_COLUMNS = 22


class Waterfall(SpanProcessor):
    """A span processor that prints a turn's spans when its root span ends.

    Turns must come one at a time.
    """

    def __init__(self) -> None:
        self._spans: list[ReadableSpan] = []

    def on_end(self, span: ReadableSpan) -> None:
        self._spans.append(span)
        if span.name == "client.turn":
            spans, self._spans = self._spans, []
            tqdm.write("\n".join(_lines(span, spans)), sys.stderr)


def _lines(turn: ReadableSpan, spans: Sequence[ReadableSpan]) -> Iterator[str]:
    outcome = " ".join(filter(None, [_attribute(turn, "outcome"), _attribute(turn, "reason")]))
    yield f"Trace {format_trace_id(turn.context.trace_id)}: {outcome}"
    yield f"{'Times in ms':{_NAME_COLUMNS}} {'start':>8} {'length':>8} {'busy':>7}"
    for depth, span in _tree(turn, spans):
        if (_attribute(span, "segment") or 0) < SEGMENTS_SHOWN:
            yield _row(span, depth, turn)
    if any(_attribute(span, "segment") == SEGMENTS_SHOWN for span in spans):
        yield f"Segments after the first {SEGMENTS_SHOWN} are left out."
    yield from _summary(turn)


def _tree(
    root: ReadableSpan, spans: Sequence[ReadableSpan], depth: int = 0
) -> Iterator[tuple[int, ReadableSpan]]:
    yield depth, root
    children = [s for s in spans if s.parent and s.parent.span_id == root.context.span_id]
    for child in sorted(children, key=lambda s: (_attribute(s, "segment") or 0, s.start_time)):
        yield from _tree(child, spans, depth + 1)


def _row(span: ReadableSpan, depth: int, turn: ReadableSpan) -> str:
    segment, busy_ms = _attribute(span, "segment"), _attribute(span, "busy_ms")
    name = "  " * depth + span.name.rpartition("/")[2] + ("" if segment is None else f" {segment}")
    start, end = _ms_into(turn, span.start_time), _ms_into(turn, span.end_time)
    busy = "" if busy_ms is None else f"{busy_ms:.1f}"
    whole = _ms_into(turn, turn.end_time)
    bar = _bar(start / whole, end / whole)
    return f"{name:{_NAME_COLUMNS}} {start:8.1f} {end - start:8.1f} {busy:>7}  {bar}"


def _bar(start: float, end: float) -> str:
    """A bar between two fractions of the turn, or a tick if it is under a column long."""
    first = min(round(start * _BAR_COLUMNS), _BAR_COLUMNS - 1)
    block = "█" if sys.stderr.encoding.lower().startswith("utf") else "#"
    return " " * first + (block * (min(round(end * _BAR_COLUMNS), _BAR_COLUMNS) - first) or "|")


def _summary(turn: ReadableSpan) -> Iterator[str]:
    first_audio = next((event for event in turn.events if event.name == "first_audio"), None)
    if first_audio:
        yield f"First audio arrived after {_ms_into(turn, first_audio.timestamp):.1f} ms."
    if first_audio and _attribute(turn, "audio_ms") is not None:
        yield (
            f"The server took {_attribute(turn, 'first_audio_ms'):.1f} ms from text to first "
            f"audio, and {_attribute(turn, 'compute_ms'):,.0f} ms of model time for "
            f"{_attribute(turn, 'audio_ms') / 1000:,.1f} s of audio."
        )


def _attribute(span: ReadableSpan, name: str) -> Any:
    return (span.attributes or {}).get(f"onset.{name}")


def _ms_into(turn: ReadableSpan, moment_ns: int | None) -> float:
    return ((moment_ns or 0) - (turn.start_time or 0)) / 1e6
