"""The gateway's spans and metrics, and the page that shows the whole process's metrics."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import prometheus_client
from aiohttp import web
from opentelemetry import metrics, trace

from gateway_aio.backend.failover import FailoverCall
from onset.errors import OnsetError
from onset.transport.rpc import Metadata
from onset.transport.spans import W3C, CallerSpans
from onset.v1 import tts_pb2 as pb

log = logging.getLogger("onset.turns")

_meter = metrics.get_meter("onset")
_connections = _meter.create_up_down_counter(
    "onset.connections.open", "{connection}", "WebSockets, and HTTP requests for speech"
)
_errors = _meter.create_counter(
    "onset.gateway.errors", "{turn}", "Turns that ended in an error unknown to the service"
)
_replays = _meter.create_counter(
    "onset.gateway.replays", "{call}", "Times that a turn was sent again, to another replica"
)


class TurnRecord(CallerSpans):
    """From the moment a client asks for a turn, which may be long before its call is opened."""

    def __init__(self, transport: str, metadata: Metadata) -> None:
        super().__init__("gateway.turn", trace.SpanKind.SERVER, W3C.extract(dict(metadata)))
        self.turn.set_attribute("onset.transport", transport)
        self.metadata = self.carried_by(metadata)
        self.is_finished = False
        self.failure: OnsetError | None = None
        self._transport = transport

    def fail_here(self, error: OnsetError) -> None:
        """For an error that the service neither logs nor counts."""
        self.failure = error
        _errors.add(1, {"reason": error.reason})
        context = self.turn.get_span_context()
        trace_id = trace.format_trace_id(context.trace_id) if context.is_valid else ""
        fields = {"transport": self._transport, "reason": error.reason, "trace_id": trace_id}
        log.warning("gateway error", extra={"fields": fields})

    def replaying(self, error: OnsetError) -> None:
        _replays.add(1, {"reason": error.reason})
        self.turn.add_event("replay", {"onset.reason": error.reason})

    def close(self) -> None:
        self.end(self.is_finished, self.failure)


class RecordedCall:
    def __init__(self, call: FailoverCall, record: TurnRecord) -> None:
        self._call = call
        self._record = record

    def cancel(self) -> None:
        self._call.cancel()

    async def send(self, request: pb.StreamSynthesizeRequest) -> None:
        await self._call.send(request)
        self._record.wrote(request)

    async def __aiter__(self) -> AsyncIterator[pb.StreamSynthesizeResponse]:
        try:
            async for response in self._call:
                self._record.received(response)
                self._record.is_finished |= response.HasField("finished")
                yield response
        except OnsetError as error:
            self._record.failure = error
            # The service's own NOT_READY says when to come back. This one is a lost connection.
            if error.reason == "NOT_READY" and error.retry_after_s is None:
                self._record.fail_here(error)
            raise


def start_counting() -> None:
    """A series that begins at zero lets a rate see its first step."""
    for transport in ("http", "websocket"):
        _connections.add(0, {"transport": transport})
    _errors.add(0, {"reason": "NOT_READY"})
    for reason in ("NOT_READY", "OVERLOADED"):
        _replays.add(0, {"reason": reason})


@contextmanager
def open_connection(transport: str) -> Iterator[None]:
    _connections.add(1, {"transport": transport})
    try:
        yield
    finally:
        _connections.add(-1, {"transport": transport})


async def metrics_page(request: web.Request) -> web.Response:
    page = await asyncio.to_thread(prometheus_client.generate_latest)
    return web.Response(body=page, content_type="text/plain; version=0.0.4", charset="utf-8")
