"""An OTLP receiver on loopback, for gRPC and for HTTP."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics_pb
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as metrics_rpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace_pb
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as trace_rpc
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from tests.support.waiting import PATIENCE_S


@dataclass(frozen=True)
class Span:
    trace_id: str
    id: str
    parent_id: str
    name: str
    start_ns: int
    end_ns: int
    attributes: dict
    events: list[tuple[str, int]]
    is_error: bool
    resource: dict
    protocol: str

    @property
    def service(self):
        return self.resource["service.name"]

    @property
    def ms(self):
        return (self.end_ns - self.start_ns) / 1e6


class Receiver:
    def __init__(self):
        self.grpc = self.http = ""
        self.spans = []
        self.metrics = set()
        """Pairs of a protocol and a metric's name."""
        self.everything = bytearray()
        self._changed = threading.Condition()

    def trace(self, trace_id, *tops):
        """Waits for the spans named. A process exports the rest of a turn before its top one."""

        def arrived():
            return [span for span in self.spans if span.trace_id == trace_id]

        self.wait_until(lambda: set(tops) <= {span.name for span in arrived()})
        return arrived()

    def wait_until(self, condition):
        with self._changed:
            if not self._changed.wait_for(condition, PATIENCE_S):
                raise TimeoutError("the export did not come")

    def take_spans(self, request, protocol):
        with self._taking(request):
            for group in request.resource_spans:
                resource = _plain(group.resource.attributes)
                spans = (span for scope in group.scope_spans for span in scope.spans)
                self.spans += (_read(span, resource, protocol) for span in spans)
        return trace_pb.ExportTraceServiceResponse()

    def take_metrics(self, request, protocol):
        with self._taking(request):
            scopes = (scope for group in request.resource_metrics for scope in group.scope_metrics)
            self.metrics |= {(protocol, m.name) for scope in scopes for m in scope.metrics}
        return metrics_pb.ExportMetricsServiceResponse()

    @contextmanager
    def _taking(self, request):
        with self._changed:
            self.everything += request.SerializeToString()
            yield
            self._changed.notify_all()


@contextmanager
def receiving():
    receiver = Receiver()
    with _by_grpc(receiver) as receiver.grpc, _by_http(receiver) as receiver.http:
        yield receiver


@contextmanager
def _by_grpc(receiver):
    class Service:
        def __init__(self, take):
            self.Export = lambda request, context: take(request, "grpc")

    server = grpc.server(ThreadPoolExecutor(2))
    trace_rpc.add_TraceServiceServicer_to_server(Service(receiver.take_spans), server)
    metrics_rpc.add_MetricsServiceServicer_to_server(Service(receiver.take_metrics), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.stop(None).wait()


@contextmanager
def _by_http(receiver):
    routes = {
        "/v1/traces": (trace_pb.ExportTraceServiceRequest, receiver.take_spans),
        "/v1/metrics": (metrics_pb.ExportMetricsServiceRequest, receiver.take_metrics),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request, take = routes[self.path]
            take(request.FromString(self.rfile.read(int(self.headers["Content-Length"]))), "http")
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _read(span, resource, protocol):
    return Span(
        trace_id=span.trace_id.hex(),
        id=span.span_id.hex(),
        parent_id=span.parent_span_id.hex(),
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        attributes=_plain(span.attributes),
        events=[(event.name, event.time_unix_nano) for event in span.events],
        is_error=span.status.code == Status.STATUS_CODE_ERROR,
        resource=resource,
        protocol=protocol,
    )


def _plain(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}
