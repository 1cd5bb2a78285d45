"""Sets up OpenTelemetry from its standard variables. Without an endpoint, nothing is exported."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from tts_service.errors import SetupError
from tts_service.telemetry.timings import now

_LAST_EXPORT_S = 0.5
"""The time allowed for the final flush. A dead collector would hold shutdown for seconds."""
_TRANSPORTS = {"grpc": "grpc", "http/protobuf": "http"}
_EXPORTERS = {
    "TRACES": ("trace_exporter", "OTLPSpanExporter"),
    "METRICS": ("metric_exporter", "OTLPMetricExporter"),
}


@contextmanager
def exporting_telemetry(service_name: str, watcher: SpanProcessor | None = None) -> Iterator[None]:
    """Installs the global meter and tracer providers, and flushes them when the block ends.

    With a `watcher`, every span is sampled and is given to it.
    """
    resource = _resource(service_name)
    readers: list[MetricReader] = [PrometheusMetricReader(scope_info_enabled=False)]
    if exporter := _exporter("METRICS"):
        readers.append(PeriodicExportingMetricReader(exporter))
    meters = MeterProvider(readers, resource, shutdown_on_exit=False)
    metrics.set_meter_provider(meters)
    shutdowns = [threading.Thread(target=meters.shutdown, daemon=True)]

    processors = [watcher] if watcher else []
    if exporter := _exporter("TRACES"):
        processors.append(BatchSpanProcessor(exporter))
    if processors:
        tracers = TracerProvider(ALWAYS_ON if watcher else None, resource, shutdown_on_exit=False)
        for processor in processors:
            tracers.add_span_processor(processor)
        trace.set_tracer_provider(tracers)
        shutdowns.append(threading.Thread(target=tracers.shutdown, daemon=True))
    try:
        yield
    finally:
        for thread in shutdowns:
            thread.start()
        deadline = now() + _LAST_EXPORT_S
        for thread in shutdowns:
            thread.join(deadline - now())


def _resource(service_name: str) -> Resource:
    """Onset's resource attributes, except those that the standard variables set."""
    configured = Resource.create()
    ours = {
        "service.version": version("onset-tts"),
        "service.name": service_name,
        "service.instance.id": f"{os.uname().nodename}-{os.getpid()}",
    }
    given = os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
    if os.environ.get("OTEL_SERVICE_NAME"):
        del ours["service.name"]
    return configured.merge(Resource({k: v for k, v in ours.items() if f"{k}=" not in given}))


def _exporter(signal: str) -> Any:
    """The OTLP exporter for TRACES or METRICS, or None if that signal has no endpoint."""

    def setting(name: str) -> str:
        names = f"OTEL_EXPORTER_OTLP_{signal}_{name}", f"OTEL_EXPORTER_OTLP_{name}"
        return next(filter(None, map(os.environ.get, names)), "").strip()

    endpoint = setting("ENDPOINT")
    if not endpoint or "otlp" not in (os.environ.get(f"OTEL_{signal}_EXPORTER") or "otlp"):
        return None
    # Defaults differ among SDKs, and the wrong protocol fails silently, so the port decides.
    looks_like_http = ":4318" in endpoint or "/v1/" in endpoint
    protocol = setting("PROTOCOL") or ("http/protobuf" if looks_like_http else "grpc")
    if protocol not in _TRANSPORTS:
        raise SetupError(f"the OTLP protocol is {protocol!r}; it must be grpc or http/protobuf")
    module, name = _EXPORTERS[signal]
    package = f"opentelemetry.exporter.otlp.proto.{_TRANSPORTS[protocol]}"
    return getattr(import_module(f"{package}.{module}"), name)()
