"""Other people's servers, on free loopback ports."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.request import ProxyHandler, Request, build_opener

PATIENCE_S = 60


def free_addresses(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in held]


@contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def fetch(url, body=None):
    data = body and json.dumps(body).encode()
    request = Request(url, data, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE_S) as response:
        return json.loads(response.read() or "null")


def eventually(attempt):
    """Its first true result. Until the time is up, a failed request is only a reason to wait."""
    give_up_at = time.monotonic() + PATIENCE_S
    while time.monotonic() < give_up_at:
        with suppress(OSError):
            if result := attempt():
                return result
        time.sleep(0.1)
    result = attempt()
    assert result
    return result
