"""A turn's trace, read back from a real Jaeger.

conda-forge's Jaeger is older than its OTLP support, so spans are carried to its Zipkin port.
"""

from contextlib import contextmanager

import psutil

from tests.interop.daemons import eventually, fetch, free_addresses, running
from tests.telemetry import tiers
from tests.telemetry.otlp_receiver import receiving

PORT_FLAGS = (
    "query.http-server.host-port",
    "collector.zipkin.host-port",
    # The rest are unused, but would listen on every interface.
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
    "query.grpc-server.host-port",
)


@contextmanager
def running_jaeger():
    """Gives the URLs of its query API and of its Zipkin port."""
    query, zipkin, *_ = addresses = free_addresses(len(PORT_FLAGS))
    flags = [f"--{flag}={address}" for flag, address in zip(PORT_FLAGS, addresses, strict=True)]
    with running("jaeger-all-in-one", "--log-level=error", *flags) as process:
        eventually(lambda: fetch(f"http://{query}/api/services"))
        assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        yield f"http://{query}", f"http://{zipkin}/api/v2/spans"


def as_zipkin(span):
    return {
        "traceId": span.trace_id,
        "id": span.id,
        **({"parentId": span.parent_id} if span.parent_id else {}),
        "name": span.name,
        "timestamp": span.start_ns // 1000,
        "duration": (span.end_ns - span.start_ns) // 1000,
        "localEndpoint": {"serviceName": span.service},
        "tags": {key: str(value) for key, value in span.attributes.items()},
        "annotations": [{"value": name, "timestamp": ns // 1000} for name, ns in span.events],
    }


def test_jaeger_shows_a_turn_as_one_tree(tmp_path):
    with (
        receiving() as receiver,
        tiers.service(tmp_path / "service", env := tiers.exporting_to(receiver.grpc)) as service,
        tiers.gateway(service.address, tmp_path / "gateway", env) as gateway,
    ):
        trace_id = tiers.agent_says("Your table is ready. Follow me.", gateway.address, receiver)
        sent = receiver.trace(trace_id, "reply", *tiers.TOPS)

    with running_jaeger() as (query, zipkin):
        fetch(zipkin, [as_zipkin(span) for span in sent])

        def whole_trace():
            found = fetch(f"{query}/api/traces?service=onset&operation=server.synth")["data"]
            return found and len(found[0]["spans"]) == len(sent) and found[0]

        trace = eventually(whole_trace)

    spans = {span["spanID"]: span for span in trace["spans"]}

    def title(span):
        return trace["processes"][span["processID"]]["serviceName"], span["operationName"]

    edges = {
        (title(s), title(spans[to["spanID"]])) for s in spans.values() for to in s["references"]
    }
    assert edges == set(tiers.TREE.items())
    assert not any(span["warnings"] for span in spans.values())
    for span in sent:
        shown = spans[span.id]
        assert shown["startTime"] == span.start_ns // 1000
        assert shown["duration"] == (span.end_ns - span.start_ns) // 1000
