"""A turn's spans on the calling side, as the clients and the gateway record them.

Only the OpenTelemetry API is used, so they join the host's trace, or go nowhere. Stages are written
once they are over, which keeps that work away from the first sound.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from grpc import StatusCode
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from onset.errors import OnsetError
from onset.transport.rpc import Metadata
from onset.v1 import tts_pb2 as pb

_SERVER_FAULTS = {StatusCode.DEADLINE_EXCEEDED, StatusCode.INTERNAL, StatusCode.UNAVAILABLE}

_tracer = trace.get_tracer("onset")
# Not the host's propagator: others write headers that gRPC refuses and the gateway drops.
W3C = TraceContextTextMapPropagator()


class Interval:
    """From the first time that it is marked to the last."""

    def __init__(self) -> None:
        self.began_ns = self.ended_ns = 0

    def mark(self) -> None:
        self.ended_ns = time.time_ns()
        self.began_ns = self.began_ns or self.ended_ns


class TurnSpans:
    def __init__(self, name: str, kind: trace.SpanKind, parent: Context | None = None) -> None:
        self.turn = _tracer.start_span(name, parent, kind)
        self._under_turn = trace.set_span_in_context(self.turn)
        self._send, self._recv = Interval(), Interval()
        self._has_sent_text = self._has_audio = False

    def carried_by(self, metadata: Metadata) -> Metadata:
        """The metadata of a call whose spans belong under this turn."""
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
        """With neither, the turn was cancelled. Only the first call counts."""
        if not self.turn.is_recording():
            return
        outcome = "finished" if is_finished else "cancelled"
        if failure:
            # Never its message, which can quote the text.
            is_ours = isinstance(failure, OnsetError)
            reason = failure.reason if isinstance(failure, OnsetError) else type(failure).__name__
            is_refusal = is_ours and not self._recv.began_ns and reason != "ENGINE_FAULT"
            outcome = "refused" if is_refusal else "failed"
            self.turn.set_attribute("onset.reason", reason)
            if not is_refusal or getattr(failure, "code", None) in _SERVER_FAULTS:
                self.turn.set_attribute("error.type", reason)
                self.turn.set_status(trace.StatusCode.ERROR, reason)
        self.turn.set_attribute("onset.outcome", outcome)
        self._add_call()
        self.turn.end()

    def _add_call(self) -> None:
        self.add("net.send", self._send)
        self.add("net.recv", self._recv)
        self._send, self._recv = Interval(), Interval()
        self._has_sent_text = False


def client_spans() -> TurnSpans:
    return TurnSpans("client.turn", trace.SpanKind.CLIENT)


@contextmanager
def unary_turn(metadata: Metadata) -> Iterator[Metadata]:
    """Such a call shows no moment of sending or receiving, so it has the one span."""
    spans = client_spans()
    try:
        yield spans.carried_by(metadata)
        spans.end(is_finished=True)
    except Exception as failure:
        spans.end(is_finished=False, failure=failure)
        raise
    finally:
        spans.end(is_finished=False)
