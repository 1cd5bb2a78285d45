"""Fixtures for the tests that hold the current tree to what has been released.

These tests know only public things: the `onset` executable, its sockets and files, and the `onset`
package. If one fails, an upgrade would break a user, so mend the code and leave the test.
"""

import io
import os
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.interop.released.calls import HERE, KEY_FILE, PATIENT_MS
from tests.support.servers import ONSET, running_server

COMMITS = [
    line for line in (HERE / "commits.txt").read_text().splitlines() if line and line[0] != "#"
]


@pytest.fixture(scope="session", params=COMMITS, ids=lambda commit: commit[:7])
def release(request, tmp_path_factory):
    """The folder of a released commit's files, taken from git history."""
    command = ["git", "archive", request.param]
    archive = subprocess.run(command, cwd=HERE.parents[2], capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"The released commit {request.param} is not in this clone's history. If the clone is "
            f"shallow, run `git fetch --unshallow`. Git says: {archive.stderr.decode()}",
            pytrace=False,
        )
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def run_script():
    """Runs a script of this folder on a release's code or the current code; returns its output."""

    def run(script, *arguments, release=None):
        env = {name: value for name, value in os.environ.items() if not name.startswith("ONSET_")}
        if release:
            env["PYTHONPATH"] = os.pathsep.join([str(release), str(release / "clients/python")])
        command = [sys.executable, HERE / script, *arguments]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="session")
def collector():
    """A receiver of OTLP traces on loopback. Its `span_names` is the set of those received."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                for scope in resource.scope_spans:
                    self.server.span_names |= {span.name for span in scope.spans}
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.span_names = frozenset()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def keyed_server(collector):
    """The current server, with two voices and the version 1 key file."""
    voices = ("--voice", "linda=en_US-ljspeech-medium", "--voice", "john=en_US-john-medium")
    env = {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"http://127.0.0.1:{collector.server_port}/v1/traces",
        "OTEL_BSP_SCHEDULE_DELAY": "100",
    }
    flags = (*voices, "--key-file", KEY_FILE, "--first-audio-ms", PATIENT_MS)
    with running_server(*flags, env=env, program=[ONSET]) as server:
        yield server
