"""The released routes answer, and the released metrics and spans keep their names."""

import json

import pytest
from websockets.sync.client import connect

from tests.interop.released.calls import KEY, call, events, metrics, wait_until_empty

SPEECH = {"model": "tts-1", "voice": "alloy", "input": "Hello."}
METRICS = {
    "onset_first_audio_seconds_bucket": {"voice"},
    "onset_queue_wait_seconds_bucket": {"voice"},
    "onset_slack_seconds_bucket": {"voice"},
    "onset_real_time_factor_bucket": {"voice"},
    "onset_turns_total": {"voice", "outcome", "reason"},
    "onset_turns_open": set(),
    "onset_gaps_total": {"voice"},
    "onset_audio_seconds_total": {"voice"},
    "onset_cache_lookups_total": {"voice", "hit"},
    "onset_slots": {"device"},
    "onset_slots_busy_seconds_total": {"device"},
    "onset_connections_open": {"transport"},
    "onset_gateway_errors_total": {"reason"},
    "onset_gateway_replays_total": {"reason"},
}
"""Samples and their labels. `onset_steps` needs a voice with steps: see test_profiles.py."""
SPANS = {
    "gateway.turn",
    *(f"net.{name}" for name in ("send", "recv")),
    "onset.v1.TextToSpeechService/StreamSynthesize",
    *(f"server.{name}" for name in ("recv", "text", "queue", "synth", "encode", "send")),
}


@pytest.mark.parametrize(
    ("path", "body", "content_type", "content"),
    [
        ("/", None, "text/html", b"<html"),
        ("/healthz", None, "application/json", b'"alive"'),
        ("/readyz", None, "application/json", b'"ready"'),
        ("/metrics", None, "text/plain", b"onset_slots"),
        ("/v1/voices", None, "application/json", b'"sample_rate_hz"'),
        ("/v1/models", None, "application/json", b'"tts-1"'),
        ("/v1/tokens", {"lifetime_s": 60}, "application/json", b'"token"'),
        ("/v1/synthesize", {"text": "Hi.", "config": {"encoding": "wav"}}, "audio/wav", b"RIFF"),
        ("/v1/audio/speech", SPEECH, "audio/mpeg", b"\xff"),
        ("/v1/audio/speech", {**SPEECH, "response_format": "flac"}, "audio/flac", b"fLaC"),
        (
            "/v1/audio/speech",
            {**SPEECH, "stream_format": "sse"},
            "text/event-stream",
            b"audio.done",
        ),
    ],
)
def test_route_answers(keyed_server, path, body, content_type, content):
    needs_key = path.startswith("/v1/")
    response = call(keyed_server.http + path, body, key=KEY if needs_key else None)

    assert (response.status, response.headers.get_content_type()) == (200, content_type)
    assert content in response.body
    if needs_key:
        assert call(keyed_server.http + path, body, key=None).status == 401


def test_synthesize_gives_its_sample_rate_and_server_sent_events(keyed_server):
    url, request = f"{keyed_server.http}/v1/synthesize", {"text": "Hi."}

    assert call(url, request).headers["Onset-Sample-Rate"] == "22050"
    assert b'data: {"finished"' in call(url, request, Accept="text/event-stream").body


def test_wrong_routes_and_methods_keep_their_reasons(keyed_server):
    assert call(f"{keyed_server.http}/v1/nothing").refusal == (404, "UNKNOWN_ROUTE")
    assert call(f"{keyed_server.http}/v1/synthesize").refusal == (405, "WRONG_METHOD")


def test_websocket_takes_a_token_as_its_subprotocol(keyed_server):
    token = call(f"{keyed_server.http}/v1/tokens", {}).json()["token"]
    url = keyed_server.http.replace("http", "ws", 1) + "/v1/stream"
    with connect(url, subprotocols=[token], proxy=None, open_timeout=None) as socket:
        socket.send(json.dumps({"text": "Hello.", "end": True, "turn": 3}))
        started, segment, audio = socket.recv(), socket.recv(), socket.recv()
        finished = next(frame for frame in socket if isinstance(frame, str))
        socket.send(json.dumps({"cancel": True}))
        assert json.loads(socket.recv())["cancelled"] == {"turns": []}

    assert json.loads(started)["started"]["encoding"] == "AUDIO_ENCODING_PCM_S16LE"
    assert json.loads(segment)["segment"]["spoken_text"] == "Hello."
    assert isinstance(audio, bytes)
    assert json.loads(finished).keys() >= {"finished", "turn"}
    assert json.loads(finished)["turn"] == 3


def test_metrics_keep_their_names_and_labels(keyed_server):
    events(keyed_server.http, "This sentence is in no cache. Nor is this one.")

    def missing():
        found = metrics(keyed_server.http)
        return [
            name
            for name, labels in METRICS.items()
            if not any(labels <= sample.labels.keys() for sample in found.get(name, ()))
        ]

    wait_until_empty(missing)


def test_spans_keep_their_names(keyed_server, collector):
    events(keyed_server.http, "This sentence is traced.")

    wait_until_empty(lambda: SPANS - collector.span_names)
