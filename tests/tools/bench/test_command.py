"""Each protocol, and the command itself, against a real server."""

import asyncio
import json
import socket
import subprocess
from time import perf_counter

import pytest
from click.testing import CliRunner

from tests.support.servers import ONSET
from tts_service.cli.bench import command
from tts_service.tools.bench.plans import Plan, PlannedSession, PlannedTurn
from tts_service.tools.bench.recording import Recording
from tts_service.tools.bench.runner import run
from tts_service.tools.bench.targets import Endpoint, connect
from tts_service.tools.bench.timeline import ClientOutcome, listen

TEXT = "Yes, it is ready. Shall I send it?"


@pytest.fixture(params=["grpc", "ws", "http"])
def address(request, server):
    websocket = server.http.replace("http", "ws", 1)
    return {"grpc": server.grpc, "ws": websocket, "http": f"{server.http}/v1"}[request.param]


async def timelines(endpoint, *turns):
    async with connect(endpoint) as target:
        return [
            sample.timeline
            for sample in (await run(target, Plan([PlannedSession(0, turns)]))).samples
        ]


async def test_a_session_hears_whole_paced_and_unary_turns(address):
    turns = PlannedTurn(TEXT), PlannedTurn(TEXT, tokens_per_s=200), PlannedTurn(TEXT, is_unary=True)
    whole, paced, _ = results = await timelines(Endpoint(address), *turns)
    for timeline in results:
        assert timeline.outcome is ClientOutcome.SPOKEN, timeline.error
        assert 1.5 < listen(timeline).audio_s < 5
        assert timeline.leading_silence_s < 0.2
    assert not any(chunk.text_at for chunk in whole.chunks)
    assert 0.05 in [chunk.text_at for chunk in paced.chunks]


async def test_each_failed_turn_gives_the_servers_reason(address):
    turns = [PlannedTurn(TEXT, tokens_per_s=200)] * 2
    results = await timelines(Endpoint(address, voice="nobody"), *turns)
    assert [(t.outcome, "nobody" in t.error) for t in results] == [(ClientOutcome.FAILED, True)] * 2


async def test_a_turn_hears_nothing_of_the_one_abandoned_before_it(address):
    async with connect(Endpoint(address)) as target, target() as speak:
        first = Recording(PlannedTurn(TEXT * 40), perf_counter())
        abandoned = asyncio.create_task(speak(first))
        while not (first.chunks or abandoned.done()):
            await asyncio.wait([abandoned], timeout=0.01)
        assert abandoned.cancel()
        await asyncio.wait([abandoned])
        second = Recording(PlannedTurn(TEXT), perf_counter())
        await speak(second)
    assert 1.5 < sum(chunk.seconds for chunk in second.chunks) < 5


def test_the_command_holds_a_session_on_a_real_server(server, tmp_path):
    (tmp_path / "turns.txt").write_text("Hello.\n")
    flags = "--sessions 1 --duty 1 --duration 2 --texts turns.txt -o samples.json"
    arguments = [ONSET, "bench", server.grpc, *flags.split()]
    output = subprocess.check_output(arguments, cwd=tmp_path, text=True)
    assert "== 1 sessions, for 2 s" in output
    document = json.loads((tmp_path / "samples.json").read_text())
    (only,) = document["runs"]
    assert (document["load"], only["load"]) == ("sessions", 1)
    assert {(turn["text"], turn["outcome"]) for turn in only["turns"]} == {("Hello.", "spoken")}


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
