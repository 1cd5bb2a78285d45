"""The service, the gateway and an agent, each a process that exports to a receiver."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from opentelemetry import trace
from prometheus_client.parser import text_string_to_metric_families

from tests.support.servers import NEVER_FULL, ONSET
from tests.support.waiting import PATIENCE_S

ROOT = Path(__file__).parents[2]
RPC = "onset.v1.TextToSpeechService/StreamSynthesize"
UNARY_RPC = "onset.v1.TextToSpeechService/Synthesize"
TOPS = ("client.turn", "gateway.turn", RPC)
STAGES = tuple(f"server.{name}" for name in ("recv", "text", "queue", "synth", "encode", "send"))
TREE = {
    ("agent", "client.turn"): ("agent", "reply"),
    ("agent", "net.send"): ("agent", "client.turn"),
    ("agent", "net.recv"): ("agent", "client.turn"),
    ("agent", "client.buffer"): ("agent", "client.turn"),
    ("agent", "client.render"): ("agent", "client.turn"),
    ("onset-gateway", "gateway.turn"): ("agent", "client.turn"),
    ("onset-gateway", "net.send"): ("onset-gateway", "gateway.turn"),
    ("onset-gateway", "net.recv"): ("onset-gateway", "gateway.turn"),
    ("onset", RPC): ("onset-gateway", "gateway.turn"),
    **{("onset", stage): ("onset", RPC) for stage in STAGES},
}
"""The parent of each span of a whole turn, both as a service and a name."""
CALLER = "c" * 16


@dataclass(frozen=True)
class Tier:
    address: str
    process: subprocess.Popen
    log: Path

    def log_line(self, trace_id):
        give_up_at = time.monotonic() + PATIENCE_S
        while time.monotonic() < give_up_at:
            if found := re.search(f".*{trace_id}.*\n", self.log.read_text()):
                return found[0]
            time.sleep(0.01)
        raise TimeoutError(f"nothing was logged for {trace_id}")

    def log_fields(self, trace_id):
        return json.loads(self.log_line(trace_id))


def exporting_to(endpoint, protocol="grpc", **more):
    return os.environ | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_BSP_SCHEDULE_DELAY": "20",
        "OTEL_METRIC_EXPORT_INTERVAL": "1000",
        "no_proxy": "127.0.0.1",
        **more,
    }


def service(log, env, *flags, program=NEVER_FULL):
    command = [*program, "serve", "--grpc-port", "0", "--http-port", "0", *flags]
    return _running(command, r"gRPC on ([^\s,]+)", log, env)


def gateway(backend, log, env):
    command = [ONSET, "gateway", "--backend", backend, "--http-port", "0", "--log-format", "json"]
    return _running(command, r"(http://\S+)", log, env)


def agent_says(text, target, receiver, style="sync", pace=20):
    """Returns the id of the trace."""
    command = [sys.executable, "-m", "tests.telemetry.agent", style, target, text, str(pace)]
    env = exporting_to(receiver.grpc, OTEL_SERVICE_NAME="agent")
    return subprocess.check_output(command, env=env, cwd=ROOT, text=True).strip()


def new_traceparent():
    trace_id = secrets.token_hex(16)
    return trace_id, f"00-{trace_id}-{CALLER}-01"


@contextmanager
def in_a_trace():
    """Turns begun inside are under a caller's span, though this process records nothing."""
    trace_id, _ = new_traceparent()
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    caller = trace.SpanContext(int(trace_id, 16), int(CALLER, 16), False, sampled)
    with trace.use_span(trace.NonRecordingSpan(caller)):
        yield trace_id


def named(spans, name):
    return next(span for span in spans if span.name == name)


def scrape(url):
    with urllib.request.urlopen(f"{url}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
    return [sample for family in families for sample in family.samples]


def total(samples, name, **labels):
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@contextmanager
def _running(command, ready, log, env):
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=env, cwd=ROOT
        ) as process,
    ):
        try:
            if not (found := re.search(ready, process.stdout.readline())):
                raise RuntimeError(f"it did not start: {log.read_text()}")
            yield Tier(found[1], process, log)
        finally:
            process.kill()
