"""A turn's spans on the calling side, as the clients and the gateway record them.

Only the OpenTelemetry API is used, so they join the host's trace, or go nowhere. Stages are written
once they are over, which keeps that work away from the first sound.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from onset.errors import OnsetError
from onset.transport.reasons import SERVER_FAULTS, TurnOutcome
from onset.transport.rpc import Metadata
from onset.v1 import tts_pb2 as pb

_tracer = trace.get_tracer("onset")
# Not the host's propagator: others write headers that gRPC refuses and the gateway drops.
W3C = TraceContextTextMapPropagator()


class Interval:
    """The time from the first call of `mark` to the last."""

    def __init__(self) -> None:
        self.began_ns = self.ended_ns = 0

    def mark(self) -> None:
        self.ended_ns = time.time_ns()
        self.began_ns = self.began_ns or self.ended_ns


class CallerSpans:
    """A turn's span and its `net.send` and `net.recv` children, a pair for each call."""

    def __init__(self, name: str, kind: trace.SpanKind, parent: Context | None = None) -> None:
        self.turn = _tracer.start_span(name, parent, kind)
        self._under_turn = trace.set_span_in_context(self.turn)
        self._send, self._recv = Interval(), Interval()
        self._has_sent_text = self._has_audio = False

    def carried_by(self, metadata: Metadata) -> Metadata:
        """Returns the metadata with this turn's span as its trace parent."""
        headers = dict(metadata)
        W3C.inject(headers, self._under_turn)
        return tuple(headers.items())

    def opening_call(self) -> None:
        self._add_call()
        self._send.mark()

    def wrote(self, request: pb.StreamSynthesizeRequest) -> None:
        if not self._has_sent_text:
            self._has_sent_text = bool(request.text)
            self._send.mark()

    def received(self, response: pb.StreamSynthesizeResponse) -> None:
        self._recv.mark()
        if response.HasField("started"):
            self.turn.set_attribute("onset.voice", response.started.voice)
        elif not self._has_audio and response.HasField("audio"):
            self._has_audio = True
            self.turn.add_event("first_audio", timestamp=self._recv.ended_ns)
        elif response.HasField("finished"):
            for name in ("audio_ms", "first_audio_ms", "compute_ms"):
                self.turn.set_attribute(f"onset.{name}", round(getattr(response.finished, name), 1))

    def add(self, name: str, when: Interval, attributes: Mapping[str, int] | None = None) -> None:
        if when.began_ns and self.turn.is_recording():
            span = _tracer.start_span(
                name, self._under_turn, attributes=attributes, start_time=when.began_ns
            )
            span.end(when.ended_ns)

    def end(self, is_finished: bool, failure: BaseException | None = None) -> None:
        """Ends the turn's span, once. With neither a finish nor a failure, it was cancelled."""
        if not self.turn.is_recording():
            return
        outcome = TurnOutcome.FINISHED if is_finished else TurnOutcome.CANCELLED
        if failure:
            outcome = self._record_failure(failure)
        self.turn.set_attribute("onset.outcome", outcome.value)
        self._add_call()
        self.turn.end()

    def _record_failure(self, failure: BaseException) -> TurnOutcome:
        """Records the reason and never the message, which can quote the text."""
        if isinstance(failure, OnsetError):
            reason = failure.reason
            outcome = TurnOutcome.of_error(reason, has_started=bool(self._recv.began_ns))
            is_error = outcome is TurnOutcome.FAILED or failure.code.name in SERVER_FAULTS
        else:
            reason, outcome, is_error = type(failure).__name__, TurnOutcome.FAILED, True
        self.turn.set_attribute("onset.reason", reason)
        if is_error:
            self.turn.set_attribute("error.type", reason)
            self.turn.set_status(trace.StatusCode.ERROR, reason)
        return outcome

    def _add_call(self) -> None:
        self.add("net.send", self._send)
        self.add("net.recv", self._recv)
        self._send, self._recv = Interval(), Interval()
        self._has_sent_text = False


def client_spans() -> CallerSpans:
    return CallerSpans("client.turn", trace.SpanKind.CLIENT)


@contextmanager
def unary_turn(metadata: Metadata) -> Iterator[Metadata]:
    """Traces a unary call. It has one span, since sending and receiving cannot be told apart."""
    spans = client_spans()
    try:
        yield spans.carried_by(metadata)
        spans.end(is_finished=True)
    except Exception as failure:
        spans.end(is_finished=False, failure=failure)
        raise
    finally:
        spans.end(is_finished=False)
