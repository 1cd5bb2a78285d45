"""HTTP calls to the server under test, and the key file that it is given."""

import json
import time
import tomllib
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

HERE = Path(__file__).parent
KEY_FILE = HERE / "keys.toml"
SECRETS = {
    name: key.get("secret") for name, key in tomllib.loads(KEY_FILE.read_text())["keys"].items()
}
KEY = SECRETS["everything"]
PATIENT_MS = 600_000
"""A first-audio target so long that a busy machine refuses no turn."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        return self.status, self.json()["error"]["reason"]


def call(url, body=None, *, key=KEY, tls=None, **headers):
    """Makes a POST if there is a body, or else a GET."""
    _, address, path, *_ = urlsplit(url)
    if key:
        headers["Authorization"] = f"Bearer {key}"
    connection = HTTPSConnection(address, context=tls) if tls else HTTPConnection(address)
    with closing(connection):
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, path, data, headers)
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())


def events(base, text, config=None, **how):
    """Synthesizes `text`, and returns the turn's events in lists by their kind."""
    request = {"text": text, "config": config or {}}
    response = call(f"{base}/v1/synthesize", request, Accept="application/x-ndjson", **how)
    assert response.status == 200, response.body
    by_kind = {}
    for line in response.body.splitlines():
        for kind, event in json.loads(line).items():
            by_kind.setdefault(kind, []).append(event)
    assert "finished" in by_kind, by_kind.get("error")
    return by_kind


def metrics(base, **how):
    """Returns the samples of /metrics in lists by their name."""
    by_name = {}
    for family in text_string_to_metric_families(call(f"{base}/metrics", **how).body.decode()):
        for sample in family.samples:
            by_name.setdefault(sample.name, []).append(sample)
    return by_name


def wait_until_empty(missing):
    """Polls `missing` until it returns nothing. Telemetry is recorded after a turn is answered."""
    give_up_at = time.monotonic() + 120
    while (left := missing()) and time.monotonic() < give_up_at:
        time.sleep(0.1)
    assert not left, f"still missing: {left}"
