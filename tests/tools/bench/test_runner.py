"""The runner, against servers that behave in ways that a real one will not on demand."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager, nullcontext

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.servers import ONSET
from tts_service.tools.bench import runner
from tts_service.tools.bench.plans import Plan, PlannedSession, PlannedTurn, closed_loop
from tts_service.tools.bench.targets import Endpoint, connect
from tts_service.tools.bench.timeline import ClientOutcome, listen

SECOND = b"\x00\x10" * 24_000


@asynccontextmanager
async def speech_server(handler):
    app = web.Application()
    app.router.add_post("/v1/audio/speech", handler)
    async with TestServer(app, host="127.0.0.1") as server:
        yield str(server.make_url("/"))


@asynccontextmanager
async def speech_api(handler):
    async with speech_server(handler) as url, connect(Endpoint(url, key="secret")) as target:
        yield target


async def timelines(target, plan):
    return [sample.timeline for sample in (await runner.run(target, plan)).samples]


async def test_turns_are_sent_although_none_has_been_answered():
    everyone = asyncio.Barrier(120)

    async def handler(_):
        await everyone.wait()
        return web.Response(body=SECOND)

    async with speech_api(handler) as target:
        results = await timelines(
            target, Plan([PlannedSession(0, [PlannedTurn("Hi.", 0)])] * 120, 0.1)
        )
    assert [timeline.outcome for timeline in results] == [ClientOutcome.SPOKEN] * 120


async def test_a_turn_that_is_held_up_is_timed_from_when_it_was_due():
    async def handler(_):
        await asyncio.sleep(0.05)
        return web.Response(body=SECOND)

    async with speech_api(handler) as target:
        first, second = await timelines(
            target, Plan([PlannedSession(0, [PlannedTurn("Hi.", 0)] * 2)], 0.1)
        )
    assert listen(second).first_byte_s > first.ended + 0.04


@pytest.mark.parametrize(
    ("response", "outcome", "error"),
    [
        ({"status": 429, "text": "busy"}, ClientOutcome.REFUSED, "HTTP 429 busy"),
        ({"status": 500, "text": "oops"}, ClientOutcome.FAILED, "HTTP 500 oops"),
        ({"status": 307, "headers": {"location": "/other"}}, ClientOutcome.FAILED, "HTTP 307"),
        ({"body": b"ID3", "content_type": "audio/mpeg"}, ClientOutcome.FAILED, "got audio/mpeg"),
        ({"body": b""}, ClientOutcome.FAILED, "no audio"),
    ],
)
async def test_anything_but_speech_is_told_apart(response, outcome, error):
    async def handler(_):
        return web.Response(**response)

    async with speech_api(handler) as target:
        (timeline,) = await timelines(target, closed_loop(["Hi."]))
    assert timeline.outcome is outcome
    assert error in timeline.error


async def test_audio_that_is_cut_off_is_a_failure():
    async def handler(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(SECOND)
        request.transport.close()
        return response

    async with speech_api(handler) as target:
        (timeline,) = await timelines(target, closed_loop(["Hi."]))
    assert timeline.outcome is ClientOutcome.FAILED


async def test_paced_text_goes_to_a_speech_api_by_the_sentence():
    asked = []

    async def handler(request):
        asked.append(((await request.json())["input"], request.headers["authorization"]))
        return web.Response(body=SECOND[:100])

    turn = PlannedTurn("Yes, it is. Shall I go on", tokens_per_s=1000)
    async with speech_api(handler) as target:
        (timeline,) = await timelines(target, Plan([PlannedSession(0, [turn])]))
    assert asked == [("Yes, it is.", "Bearer secret"), ("Shall I go on", "Bearer secret")]
    assert timeline.speakable_at == 0.001
    assert [chunk.text_at for chunk in timeline.chunks] == [None, 0.008]


async def stall(recording):
    recording.sample_rate = 24_000
    await recording.audio(SECOND[:100])
    await asyncio.Event().wait()


async def test_a_turn_that_never_ends_fails(monkeypatch):
    monkeypatch.setattr(runner, "PATIENCE_S", 0.05)
    (timeline,) = await timelines(lambda: nullcontext(stall), closed_loop(["Hi."]))
    assert (timeline.outcome, timeline.error) == (
        ClientOutcome.FAILED,
        "not finished within 0.05 s",
    )


async def test_the_moment_of_hanging_up_is_recorded_as_an_empty_chunk():
    plan = Plan([PlannedSession(0, [PlannedTurn("Hi.", listen_s=0.05)])])
    (timeline,) = await timelines(lambda: nullcontext(stall), plan)
    assert timeline.outcome is ClientOutcome.SPOKEN
    assert [chunk.seconds for chunk in timeline.chunks] == [50 / 24_000, 0]


async def test_the_command_at_a_rate_reports_and_writes_samples_and_a_plot(tmp_path):
    async def handler(_):
        return web.Response(body=SECOND)

    (tmp_path / "turns.txt").write_text("Hello.\n\nGoodbye.\n")
    flags = "--rate 2 --duration 1 --seed 7 --texts turns.txt -o samples.json --plot plot.svg"
    async with speech_server(handler) as url:
        command = [ONSET, "bench", url, *flags.split()]
        output = await asyncio.to_thread(subprocess.check_output, command, cwd=tmp_path, text=True)
    assert "2 turns: 2 spoken, 0 refused (0.0%), 0 failed" in output
    document = json.loads((tmp_path / "samples.json").read_text())
    assert list(document) == ["target", "load", "workload", "runs"]
    assert (document["load"], document["workload"]["seed"]) == ("turns a second", 7)
    (only,) = document["runs"]
    assert {turn["text"] for turn in only["turns"]} == {"Hello.", "Goodbye."}
    assert "<circle" in (tmp_path / "plot.svg").read_text()
