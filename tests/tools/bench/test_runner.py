"""The runner, against servers that behave in ways that a real one will not on demand."""

import asyncio
from contextlib import asynccontextmanager, nullcontext

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tts_service.tools.bench import runner
from tts_service.tools.bench.plans import Plan, PlannedTurn, Session, closed_loop
from tts_service.tools.bench.targets import Endpoint, connect
from tts_service.tools.bench.timeline import Outcome, listen

SECOND = b"\x00\x10" * 24_000


@asynccontextmanager
async def speech_api(handler):
    app = web.Application()
    app.router.add_post("/v1/audio/speech", handler)
    async with (
        TestServer(app, host="127.0.0.1") as server,
        connect(Endpoint(str(server.make_url("/")), key="secret")) as target,
    ):
        yield target


async def timelines(target, plan):
    return [sample.timeline for sample in (await runner.run(target, plan)).samples]


async def test_turns_are_sent_although_none_has_been_answered():
    everyone = asyncio.Barrier(120)

    async def handler(_):
        await everyone.wait()
        return web.Response(body=SECOND)

    async with speech_api(handler) as target:
        results = await timelines(target, Plan([Session(0, [PlannedTurn("Hi.", 0)])] * 120, 0.1))
    assert [timeline.outcome for timeline in results] == [Outcome.SPOKEN] * 120


async def test_a_turn_that_is_held_up_is_timed_from_when_it_was_due():
    async def handler(_):
        await asyncio.sleep(0.05)
        return web.Response(body=SECOND)

    async with speech_api(handler) as target:
        first, second = await timelines(
            target, Plan([Session(0, [PlannedTurn("Hi.", 0)] * 2)], 0.1)
        )
    assert listen(second).first_byte_s > first.ended + 0.04


@pytest.mark.parametrize(
    ("response", "outcome", "error"),
    [
        ({"status": 429, "text": "busy"}, Outcome.REFUSED, "HTTP 429 busy"),
        ({"status": 500, "text": "oops"}, Outcome.FAILED, "HTTP 500 oops"),
        ({"status": 307, "headers": {"location": "/other"}}, Outcome.FAILED, "HTTP 307"),
        ({"body": b"ID3", "content_type": "audio/mpeg"}, Outcome.FAILED, "got audio/mpeg"),
        ({"body": b""}, Outcome.FAILED, "no audio"),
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
    assert timeline.outcome is Outcome.FAILED


async def test_paced_text_goes_to_a_speech_api_by_the_sentence():
    asked = []

    async def handler(request):
        asked.append(((await request.json())["input"], request.headers["authorization"]))
        return web.Response(body=SECOND[:100])

    turn = PlannedTurn("Yes, it is. Shall I go on", tokens_per_s=1000)
    async with speech_api(handler) as target:
        (timeline,) = await timelines(target, Plan([Session(0, [turn])]))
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
    assert (timeline.outcome, timeline.error) == (Outcome.FAILED, "not finished within 0.05 s")


async def test_a_gap_that_is_still_open_when_the_listener_hangs_up_counts():
    plan = Plan([Session(0, [PlannedTurn("Hi.", listen_s=0.3)])])
    (timeline,) = await timelines(lambda: nullcontext(stall), plan)
    assert len(listen(timeline).gaps_s) == 1
