"""Commands that are set up by released flags, or by released variables, do as they are told."""

import json
import os
import ssl
import subprocess
import wave
from types import SimpleNamespace

import pytest
import trustme

from tests.interop.released.calls import (
    KEY,
    KEY_FILE,
    PATIENT_MS,
    call,
    events,
    metrics,
    wait_until_empty,
)
from tests.support.servers import ONSET, running_gateway, running_server


def as_flags(settings, prefix=None):
    flags = []
    for name, value in settings.items():
        for each in value if isinstance(value, list) else [value]:
            flags += [f"--{name}"] if each is True else [f"--{name}", str(each)]
    return flags, {}


def as_variables(settings, prefix="ONSET_"):
    variables = {}
    for name, value in settings.items():
        written = ",".join(value) if isinstance(value, list) else str(value)
        variables[prefix + name.upper().replace("-", "_")] = written
    return [], variables


@pytest.fixture(scope="module", params=[as_flags, as_variables])
def deployment(request, tmp_path_factory):
    """`onset serve` with mutual TLS and keys, and `onset gateway` in front of it."""
    spell, folder = request.param, tmp_path_factory.mktemp("deployment")
    ca, cert, key, log = (folder / name for name in ("ca.pem", "cert.pem", "key.pem", "log"))
    authority, tls = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(tls)
    authority.cert_pem.write_to_path(ca)
    pair = authority.issue_cert("localhost", "speech.test")
    pair.cert_chain_pems[0].write_to_path(cert)
    pair.private_key_pem.write_to_path(key)
    identity = {"client-cert": cert, "client-key": key}
    both = {
        "host": "localhost",
        "tls-cert": cert,
        "tls-key": key,
        "log-format": "json",
        "stop-delay-s": 0,
        "grace-s": 1,
    }
    serve = {
        "voice": ["first=en_US-john-medium", "second=en_US-ljspeech-medium"],
        "device": "cpu",
        "runtime": "onnx",
        "slots": 3,
        "first-audio-ms": PATIENT_MS,
        "cache-mb": 0,
        "step-table": "fast",
        "min-steps": 4,
        "key-file": KEY_FILE,
        "client-ca": ca,
        "allow-origin": ["https://one.test", "https://serve.test"],
        "limit": ["unary_characters=40", "idle_s=300"],
        "record-text": True,
    }
    gateway = {
        "backend-ca": ca,
        "backend-name": "speech.test",
        "allow-origin": ["https://one.test", "https://gateway.test"],
        "limit": ["unary_characters=30", "queued_turns=8"],
    }
    flags, env = spell(both | serve)
    with (
        log.open("w") as stderr,
        running_server(*flags, env=env, stderr=stderr, program=[ONSET]) as server,
    ):
        flags, env = spell(both | gateway | identity)
        with running_gateway(server.grpc, *flags, env=env) as front:
            wait_until_empty(lambda: {200} - {call(f"{front.http}/readyz", tls=tls).status})
            yield SimpleNamespace(
                urls={"serve": server.http, "gateway": front.http},
                calling={"server": server.grpc, "server-ca": ca, "api-key": KEY},
                identity=identity,
                spell=spell,
                tls=tls,
                log=log,
            )


@pytest.mark.parametrize(("command", "most_characters"), [("serve", 40), ("gateway", 30)])
def test_host_tls_keys_limits_and_origins_apply(deployment, command, most_characters):
    base, tls = deployment.urls[command], deployment.tls

    def voices(**how):
        return call(f"{base}/v1/voices", tls=tls, **how)

    def synthesize(characters):
        return call(f"{base}/v1/synthesize", {"text": "Hi.".ljust(characters)}, tls=tls)

    assert base.startswith("https://localhost:")
    assert [voice["name"] for voice in voices().json()["voices"]] == ["first", "second"]
    assert voices(key=None).refusal == (401, "BAD_KEY")
    assert synthesize(most_characters).status == 200
    assert synthesize(most_characters + 1).refusal == (400, "OVER_LIMIT")
    origin = f"https://{command}.test"
    assert voices(Origin=origin).headers["Access-Control-Allow-Origin"] == origin
    assert voices(Origin="https://other.test").refusal == (403, "ORIGIN_FORBIDDEN")


def test_slots_cache_and_log_settings_apply(deployment):
    base, tls = deployment.urls["serve"], deployment.tls

    def missing_from_log():
        lines = deployment.log.read_text().split("\n")[:-1]
        turns = [json.loads(line) for line in lines if line.startswith("{")]
        return {("everything", "Say it twice.")} - {(t.get("key"), t.get("text")) for t in turns}

    turns = [events(base, "Say it twice.", tls=tls) for _ in range(2)]

    assert turns[1]["finished"][0]["compute_ms"] > 0, "the second turn came from the cache"
    [slots] = metrics(base, tls=tls)["onset_slots"]
    assert (slots.labels["device"], slots.value) == ("cpu", 3)
    wait_until_empty(missing_from_log)


def test_say_and_voices_call_a_server_that_wants_a_client_certificate(deployment, tmp_path):
    def run(*command, shared, own=None):
        flags, env = deployment.spell(shared)
        own_flags, own_env = deployment.spell(own or {}, "ONSET_SAY_")
        command, env = [ONSET, *command, *flags, *own_flags], os.environ | env | own_env
        return subprocess.run(command, env=env, capture_output=True, text=True)

    output, subtitles = tmp_path / "speech", tmp_path / "speech.srt"
    own = {"output": output, "format": "wav", "sample-rate": 16_000, "subtitles": subtitles}
    certified = deployment.calling | deployment.identity

    said = run("say", "Hello there.", shared=certified, own=own)

    assert said.returncode == 0, said.stderr
    with wave.open(str(output)) as file:
        assert file.getframerate() == 16_000
    assert "Hello there." in subtitles.read_text()
    assert "second" in run("voices", shared=certified).stdout
    assert run("voices", shared=deployment.calling).returncode == 1
