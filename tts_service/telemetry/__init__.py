"""Spans, metrics and the log line of a turn, through the OpenTelemetry API.

They go nowhere until `cli` installs providers. docs/observability.md lists the names, which are
public.
"""
