"""Spans, metrics and the log line of a turn, through the OpenTelemetry API.

They go nowhere until `server/otel.py` installs providers. docs/observability.md lists the names,
which are public.
"""
