"""A turn's log line, and what is kept out of both logs and spans."""

import json
import socket

import pytest

import onset
from tests.telemetry import tiers
from tests.telemetry.tiers import RPC, UNARY_RPC, in_a_trace, named
from tts_service.engines.registry import DEFAULT_VOICE

SECRET = "swordfish"


def test_a_turn_is_one_json_line(service):
    with onset.Client(service.address) as client:
        speech = client.synthesize("Good morning.")
    line = service.log_fields(speech.trace_id)
    assert (line["rpc"], line["voice"], line["characters"]) == ("Synthesize", DEFAULT_VOICE, 13)
    assert line["audio_ms"] == pytest.approx(speech.audio_ms, abs=1)
    every_line = [json.loads(text) for text in service.log.read_text().splitlines()]
    assert [each for each in every_line if each.get("trace_id") == speech.trace_id] == [line]


def test_text_stays_out_even_when_an_error_quotes_it(receiver, service, gateway):
    with onset.Client(gateway.address) as client:
        spoken = client.synthesize(f"The password is {SECRET}.").trace_id
        with in_a_trace() as refused, pytest.raises(onset.OnsetError, match=SECRET):
            client.synthesize(f'<speak><break time="{SECRET}"/></speak>', text_format="ssml")
    for trace_id in (spoken, refused):
        receiver.trace(trace_id, "gateway.turn", RPC)
        service.log_line(trace_id)
    assert SECRET.encode() not in receiver.everything
    assert SECRET not in service.log.read_text() + gateway.log.read_text()


def test_the_operator_can_ask_for_the_text(receiver, tmp_path):
    text = 'Say "cheese" \x1b[31mnow.'
    env = tiers.exporting_to(receiver.grpc)
    with tiers.service(tmp_path / "log", env, "--record-text") as service:
        with onset.Client(service.address) as client:
            trace_id = client.synthesize(text).trace_id
        spans = receiver.trace(trace_id, UNARY_RPC)
        assert named(spans, "server.text").attributes["onset.text"] == text
        line = service.log_line(trace_id)
    assert " INFO turn rpc=Synthesize " in line
    assert line.endswith(f" text={json.dumps(text)}\n")


def test_the_gateway_logs_a_turn_that_never_reached_the_service(receiver, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        backend = f"127.0.0.1:{unused.getsockname()[1]}"
        with (
            tiers.gateway(backend, tmp_path / "log", tiers.exporting_to(receiver.grpc)) as gateway,
            onset.Client(gateway.address, retries=0) as client,
        ):
            with in_a_trace() as trace_id, pytest.raises(onset.OnsetError):
                client.synthesize("Hi.")
            assert gateway.log_fields(trace_id)["reason"] == "NOT_READY"
            assert named(receiver.trace(trace_id, "gateway.turn"), "gateway.turn").is_error
