"""What the standard variables do, and `onset say --trace`."""

import re
import socket
import subprocess

import pytest

import onset
from tests.support.servers import ONSET
from tests.support.waiting import PATIENCE_S
from tests.telemetry import tiers


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_dead_collector_holds_up_neither_turns_nor_shutdown(protocol, server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        # An export now waits for longer than a test may run.
        env = tiers.exporting_to(endpoint, protocol, OTEL_EXPORTER_OTLP_TIMEOUT="1000")
        with (
            tiers.gateway(server.grpc, tmp_path / "log", env) as gateway,
            onset.Client(gateway.address) as client,
        ):
            client.synthesize("Hi.")
            with silent.accept()[0]:
                assert client.synthesize("Hi.").audio
                gateway.process.terminate()
                assert gateway.process.wait(PATIENCE_S) == 0


def say(*arguments, env=None):
    command = [ONSET, "say", "-o", "-", *arguments]
    result = subprocess.run(command, capture_output=True, env=env)
    return result.stdout, result.stderr.decode()


def rows(waterfall):
    return re.findall(r"^ *([A-Za-z.]+(?: \d)?) +\d+\.\d +\d+\.\d ", waterfall, re.MULTILINE)


def test_the_waterfall_has_the_stages_of_its_own_service():
    audio, waterfall = say("--trace", "One. Two. Three. Four. Five.")
    assert audio.startswith(b"RIFF")
    segments = [f"{stage} {index}" for index in range(4) for stage in tiers.STAGES[1:]]
    assert [row for row in rows(waterfall) if row.startswith("server.")] == [
        "server.recv",
        *segments,
    ]
    assert "Segments after the first 4 are left out." in waterfall


def test_with_a_server_it_has_the_clients_side_and_exports_it(receiver, service):
    env = tiers.exporting_to(receiver.http, "http/protobuf")
    _, waterfall = say("--trace", "--server", service.address, "Hi.", env=env)
    assert rows(waterfall) == ["client.turn", "net.send", "net.recv"]
    spans = receiver.trace(re.match(r"Trace (\w+): finished", waterfall)[1], *tiers.TOPS[::2])
    top, rpc = tiers.named(spans, "client.turn"), tiers.named(spans, tiers.RPC)
    assert (top.service, rpc.parent_id) == ("onset-say", top.id)
    told_ms = float(re.search(r"The server took ([\d.]+) ms", waterfall)[1])
    assert told_ms == pytest.approx(rpc.attributes["onset.first_audio_ms"], abs=0.11)


def test_an_unknown_protocol_is_named(receiver):
    _, error = say("Hi.", env=tiers.exporting_to(receiver.http, "http/json"))
    assert error == "Error: the OTLP protocol is 'http/json'; it must be grpc or http/protobuf\n"
