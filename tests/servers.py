"""Real `onset serve` processes on free loopback ports."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ONSET = str(Path(sys.executable).with_name("onset"))
_READY = re.compile(r"gRPC on (\S+), HTTP on (\S+)")


@dataclass(frozen=True)
class Server:
    grpc: str
    http: str
    process: subprocess.Popen


@contextmanager
def running_server(*flags, env=None):
    command = [ONSET, "serve", "--grpc-port", "0", "--http-port", "0", *map(str, flags)]
    environment = {**os.environ, **(env or {})}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            line = process.stdout.readline()
            if not (ready := _READY.search(line)):
                raise RuntimeError(f"the server did not start: {line!r}")
            yield Server(*ready.groups(), process)
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
