"""Real grpcurl, which learns the contract through reflection."""

import base64
import json
import subprocess

from tts_service.engines.registry import DEFAULT_VOICE

SERVICE = "onset.v1.TextToSpeechService"


def grpcurl(server, method, *messages):
    command = ["grpcurl", "-plaintext", "-d", "@", server.grpc, method]
    text = "\n".join(json.dumps(message) for message in messages)
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)


def responses(result):
    assert result.returncode == 0, result.stderr
    return json.loads("[" + result.stdout.replace("\n}\n{", "\n},{") + "]")


def test_list_voices(server):
    (response,) = responses(grpcurl(server, f"{SERVICE}/ListVoices"))
    assert response["voices"][0]["name"] == DEFAULT_VOICE


def test_health(server):
    assert responses(grpcurl(server, "grpc.health.v1.Health/Check")) == [{"status": "SERVING"}]


def test_stream_synthesize(server):
    tokens = [{"text": "Hello th"}, {"text": "ere. Goodbye."}]
    events = responses(grpcurl(server, f"{SERVICE}/StreamSynthesize", *tokens))
    said = [event["segment"]["text"] for event in events if "segment" in event]
    audio = b"".join(base64.b64decode(e["audio"]["data"]) for e in events if "audio" in e)
    assert said == ["Hello there.", "Goodbye."]
    assert len(audio) > 2 * 22050
    assert "finished" in events[-1]


def test_an_error_shows_its_reason(server):
    result = grpcurl(server, f"{SERVICE}/Synthesize", {"text": "Hi", "config": {"voice": "x"}})
    assert "NotFound" in result.stderr
    assert '"reason": "UNKNOWN_VOICE"' in result.stderr
