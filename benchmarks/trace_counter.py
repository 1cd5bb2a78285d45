"""An OTLP receiver on loopback that counts traces and discards everything else."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass(slots=True)
class TraceCounter:
    endpoint: str
    traces: int = 0

    async def count(self, body: bytes, _: object) -> bytes:
        groups = ExportTraceServiceRequest.FromString(body).resource_spans
        spans = (span for group in groups for scope in group.scope_spans for span in scope.spans)
        self.traces += sum(not span.parent_span_id for span in spans)
        return b""


async def _discard(body: bytes, _: object) -> bytes:
    return b""


@asynccontextmanager
async def counting_traces() -> AsyncIterator[TraceCounter]:
    server = grpc.aio.server()
    counter = TraceCounter(f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    exports = {"trace.v1.TraceService": counter.count, "metrics.v1.MetricsService": _discard}
    server.add_generic_rpc_handlers(
        grpc.method_handlers_generic_handler(
            f"opentelemetry.proto.collector.{service}",
            {"Export": grpc.unary_unary_rpc_method_handler(export)},
        )
        for service, export in exports.items()
    )
    await server.start()
    try:
        yield counter
    finally:
        await server.stop(None)
