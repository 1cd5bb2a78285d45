"""Real `onset serve` and `onset gateway` processes on free loopback ports."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.waiting import PATIENCE_S

ONSET = str(Path(sys.executable).with_name("onset"))
NEVER_FULL = sys.executable, "-P", str(Path(__file__).with_name("never_full.py"))
"""`onset`, except that a slow machine cannot make it refuse a turn as OVERLOADED."""
_WYOMING = r"(?: \(Wyoming on (\S+)\))?"
_READY = re.compile(r"gRPC on (\S+), HTTP on (\S+)" + _WYOMING)
_LISTENING = re.compile(r"listening on (\S+)" + _WYOMING)


@dataclass(frozen=True)
class Server:
    grpc: str
    http: str
    process: subprocess.Popen
    wyoming: str | None = None


@contextmanager
def running_server(*flags, env=None, stderr=None, program=NEVER_FULL):
    command = [*program, "serve", "--grpc-port", 0, "--http-port", 0, *flags]
    with _running(command, _READY, env, stderr) as (ready, process):
        yield Server(ready[1], ready[2], process, ready[3])


@contextmanager
def running_gateway(backend, *flags, env=None, stderr=None):
    command = [ONSET, "gateway", "--backend", backend, "--http-port", 0, *flags]
    with _running(command, _LISTENING, env, stderr) as (listening, process):
        yield Server(backend, listening[1], process, listening[2])


@contextmanager
def _running(command, first_line, env, stderr):
    environment = {**os.environ, "ONSET_DEVICE": "cpu", **(env or {})}
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment
    ) as process:
        try:
            line = process.stdout.readline()
            if not (match := first_line.search(line)):
                raise RuntimeError(f"the server did not start: {line!r}")
            yield match, process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE_S)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
