"""Replicas that can be stopped, killed and restarted on the same ports, and HAProxy before them."""

import re
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiohttp

from tests.support.servers import running_server

HAPROXY_CONFIG = Path(__file__).parents[2] / "deploy/haproxy.cfg"


class Replica:
    def __init__(self, *flags):
        self.grpc_port = self.http_port = 0
        self._flags = flags
        self._running = ExitStack()
        self.start()

    def start(self):
        ports = "--grpc-port", self.grpc_port, "--http-port", self.http_port
        server = self._running.enter_context(running_server("--slots", 1, *ports, *self._flags))
        self.process = server.process
        self.grpc_port, self.http_port = map(_port, (server.grpc, server.http))

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self._running.close()
        return self.process.returncode

    async def is_draining(self):
        url = f"http://127.0.0.1:{self.http_port}/v1/models"
        async with aiohttp.request("GET", url) as response:
            return response.status == 503

    async def metric(self, name):
        url = f"http://127.0.0.1:{self.http_port}/metrics"
        async with aiohttp.request("GET", url, raise_for_status=True) as page:
            return sum(map(float, re.findall(rf"(?m)^{name}\b\S* (\S+)", await page.text())))


@contextmanager
def running_haproxy(replicas, folder):
    """Runs HAProxy with the shipped configuration, changed only in its ports."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = HAPROXY_CONFIG.read_text().replace("127.0.0.1:50050", f"fd@{listener.fileno()}")
        ports = {}
        for number, replica in enumerate(replicas, 1):
            ports |= {f"5005{number}": replica.grpc_port, f"808{number}": replica.http_port}
        config = re.sub(r"\b(5005|808)\d\b", lambda port: str(ports[port[0]]), config)
        (folder / "haproxy.cfg").write_text(config)
        command = ["haproxy", "-db", "-f", folder / "haproxy.cfg"]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield f"127.0.0.1:{listener.getsockname()[1]}"
            finally:
                process.terminate()


def _port(address):
    return int(address.rpartition(":")[2])
