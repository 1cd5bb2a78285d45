"""Each protocol, and the command itself, against a real server."""

import json
import socket
import subprocess

import pytest
from click.testing import CliRunner

from tests.support.servers import ONSET
from tts_service.cli.bench import command
from tts_service.tools.bench.plans import Plan, PlannedTurn, Session
from tts_service.tools.bench.runner import run
from tts_service.tools.bench.targets import Endpoint, connect
from tts_service.tools.bench.timeline import Outcome, listen

TEXT = "Yes, it is ready. Shall I send it?"


@pytest.fixture(params=["grpc", "ws", "http"])
def address(request, server):
    websocket = server.http.replace("http", "ws", 1)
    return {"grpc": server.grpc, "ws": websocket, "http": f"{server.http}/v1"}[request.param]


async def timelines(endpoint, *turns):
    async with connect(endpoint) as target:
        return [
            sample.timeline for sample in (await run(target, Plan([Session(0, turns)]))).samples
        ]


async def test_a_session_hears_whole_paced_and_unary_turns(address):
    turns = PlannedTurn(TEXT), PlannedTurn(TEXT, tokens_per_s=200), PlannedTurn(TEXT, is_unary=True)
    whole, paced, _ = results = await timelines(Endpoint(address), *turns)
    for timeline in results:
        assert timeline.outcome is Outcome.SPOKEN, timeline.error
        assert 1.5 < listen(timeline).audio_s < 5
        assert timeline.leading_silence_s < 0.2
    assert not any(chunk.text_at for chunk in whole.chunks)
    assert 0.05 in [chunk.text_at for chunk in paced.chunks]


async def test_each_failed_turn_gives_the_servers_reason(address):
    turns = [PlannedTurn(TEXT, tokens_per_s=200)] * 2
    results = await timelines(Endpoint(address, voice="nobody"), *turns)
    assert [(t.outcome, "nobody" in t.error) for t in results] == [(Outcome.FAILED, True)] * 2


async def test_a_turn_hears_nothing_of_the_one_abandoned_before_it(address):
    _, second = await timelines(
        Endpoint(address), PlannedTurn(TEXT * 40, listen_s=0.2), PlannedTurn(TEXT)
    )
    assert 1.5 < listen(second).audio_s < 5


def test_the_command_reports_and_writes_samples_and_a_plot(server, tmp_path):
    (tmp_path / "turns.txt").write_text("Hello.\n\nGoodbye.\n")
    flags = "--rate 2 --duration 1 --seed 7 --texts turns.txt -o samples.json --plot plot.svg"
    arguments = [ONSET, "bench", server.grpc, *flags.split()]
    output = subprocess.check_output(arguments, cwd=tmp_path, text=True)
    assert "2 turns: 2 spoken, 0 refused (0.0%), 0 failed" in output
    (only,) = json.loads((tmp_path / "samples.json").read_text())["runs"]
    assert {turn["text"] for turn in only["turns"]} == {"Hello.", "Goodbye."}
    assert "<circle" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("scheme", ["", "ws://", "http://"])
def test_a_server_that_is_not_there_is_one_clear_line(scheme):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        target = f"{scheme}127.0.0.1:{reserved.getsockname()[1]}"
        result = CliRunner().invoke(command, [target])
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: cannot load {target}: ")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rate 1 --sessions 5", "do not go with"),
        ("--rate nan", "expected a number"),
        ("--p99-ms 250 --sessions 1 --sessions 2", "one value"),
        ("--plot plot.png", "name it plot.svg"),
        ("-o no/such/samples.json", "no folder"),
        ("--texts -", "a turn on each line"),
    ],
)
def test_wrong_flags_are_refused_before_any_load(server, flags, message):
    result = CliRunner().invoke(command, [server.grpc, *flags.split()])
    assert result.exit_code == 2
    assert message in result.stderr
