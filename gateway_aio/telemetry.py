"""The gateway's spans, metrics and error log."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import metrics, trace

from gateway_aio.errors import is_lost_connection
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.transport.rpc import Metadata
from onset.transport.spans import W3C, CallerSpans
from onset.v1 import tts_pb2 as pb

log = logging.getLogger("onset.turns")

_tracer = trace.get_tracer("onset")
_meter = metrics.get_meter("onset")
_connections = _meter.create_up_down_counter(
    "onset.connections.open", "{connection}", "Sockets, and HTTP requests for speech"
)
_errors = _meter.create_counter(
    "onset.gateway.errors", "{turn}", "Turns that ended in an error unknown to the service"
)
_failovers = _meter.create_counter(
    "onset.gateway.replays", "{call}", "Times that a turn was sent again, to another replica"
)
_client_gaps = _meter.create_counter("onset.client.gaps", "{gap}", "Gaps that listeners reported")
_client_jitter = _meter.create_histogram(
    "onset.client.jitter",
    "s",
    "The network's jitter in a turn, as its listener reported it",
    explicit_bucket_boundaries_advisory=[0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5],
)
_client_loss = _meter.create_histogram(
    "onset.client.loss",
    "1",
    "The share of a turn's packets that were lost, as its listener reported it",
    explicit_bucket_boundaries_advisory=[0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2],
)


class TurnRecord(CallerSpans):
    """A turn's telemetry. It begins when the client asks, which may be long before the call."""

    def __init__(self, transport: str, metadata: Metadata) -> None:
        super().__init__("gateway.turn", trace.SpanKind.SERVER, W3C.extract(dict(metadata)))
        self.turn.set_attribute("onset.transport", transport)
        self.metadata = self.carried_by(metadata)
        """The metadata for the turn's calls to the service."""
        self._transport = transport
        self._is_finished = False
        self._failure: OnsetError | None = None

    def received(self, response: pb.StreamSynthesizeResponse) -> None:
        super().received(response)
        self._is_finished |= response.HasField("finished")

    def call_failed(self, error: OnsetError) -> None:
        """Records the error that ended the call to the service."""
        self._failure = error
        if is_lost_connection(error):
            self.gateway_failed(error)

    def gateway_failed(self, error: OnsetError) -> None:
        """Records, counts and logs an error that the service knows nothing of."""
        self._failure = error
        _errors.add(1, {"reason": error.reason})
        context = self.turn.get_span_context()
        trace_id = trace.format_trace_id(context.trace_id) if context.is_valid else ""
        fields = {"transport": self._transport, "reason": error.reason, "trace_id": trace_id}
        log.warning("gateway error", extra={"fields": fields})

    def failing_over(self, error: OnsetError) -> None:
        _failovers.add(1, {"reason": error.reason})
        self.turn.add_event("replay", {"onset.reason": error.reason})

    def add_report(self, report: Mapping[str, float]) -> None:
        """Records how the turn sounded, by the client's own account. The turn may have ended."""
        labels = {"transport": self._transport}
        span = _tracer.start_span("client.report", trace.set_span_in_context(self.turn))
        span.set_attribute("onset.transport", self._transport)
        span.set_attributes({f"onset.{name}": value for name, value in report.items()})
        span.end()
        _client_gaps.add(report.get("gaps", 0), labels)
        if "jitter_ms" in report:
            _client_jitter.record(report["jitter_ms"] / 1000, labels)
        if "loss" in report:
            _client_loss.record(report["loss"], labels)

    def close(self) -> None:
        self.end(self._is_finished, self._failure)


def start_counting(transports: Iterable[str]) -> None:
    """Starts each series at zero, so that a rate sees its first step."""
    for transport in transports:
        _connections.add(0, {"transport": transport})
    _errors.add(0, {"reason": Reason.NOT_READY.value})
    for reason in (Reason.NOT_READY, Reason.OVERLOADED):
        _failovers.add(0, {"reason": reason.value})


@contextmanager
def count_connection(transport: str) -> Iterator[None]:
    _connections.add(1, {"transport": transport})
    try:
        yield
    finally:
        _connections.add(-1, {"transport": transport})
