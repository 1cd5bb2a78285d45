import asyncio
from random import Random
from types import SimpleNamespace

import aiohttp
import pytest

from gateway_aio import GatewayLimits, session
from tests.gateway.running import read_a_long_turn
from tests.gateway.sockets import audio_of, kind, receive, send, text_of, turns_of, until
from tests.gateway.speech import FAULT, LONG, SHORT, direct, is_same_pcm

WHOLE = {"text": SHORT, "end": True}
CANCEL = {"cancel": True}


@pytest.fixture
async def socket(gateway):
    async with gateway.ws_connect("/v1/stream") as socket:
        yield socket


async def next_turn_is_untouched(socket, number):
    await send(socket, WHOLE)
    messages = await until(socket)
    assert [kind(messages[0]), kind(messages[-1])] == ["started", "finished"]
    assert (turns_of(messages), text_of(messages)) == ({number}, SHORT)


async def test_live_text_gives_the_services_own_audio(socket, server):
    await send(socket, {"config": {"seed": 1, "idle_flush_ms": 0}})
    await send(socket, *({"text": character} for character in SHORT), {"end": True})
    messages = await until(socket)
    assert [kind(message) for message in messages[:3]] == ["started", "segment", "audio"]
    assert (kind(messages[-1]), turns_of(messages)) == ("finished", {1})
    assert is_same_pcm(audio_of(messages), direct(server, SHORT, seed=1).audio)


async def test_a_flush_is_answered_while_the_turn_is_open(socket):
    await send(socket, {"text": "One", "flush": True}, {"flush": True}, {"text": " two"})
    assert audio_of(await until(socket, "flushed"))
    assert (await receive(socket))["flushed"]["text_end"] == 3
    await send(socket, {"end": True})
    assert text_of(await until(socket)) == "two"


async def test_a_turn_without_text_just_finishes(socket):
    await send(socket, {}, {"text": ""}, {"end": True})
    started, finished = await until(socket)
    assert (started["turn"], finished["finished"]["audio_ms"]) == (1, 0)


async def test_queued_turns_are_heard_in_order_and_made_ahead(socket, tap, monkeypatch):
    monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=lambda: 1.0))
    texts = ["The first turn takes a little while to say.", "Second.", "Third."]
    await send(socket, *({"text": text, "end": True} for text in texts))
    turns = [await until(socket) for _ in texts]
    assert [(turns_of(turn), text_of(turn)) for turn in turns] == [
        ({number}, text) for number, text in enumerate(texts, 1)
    ]
    first_ms, second_ms, _ = (call.audio_ms for call in tap.calls)
    delays = [call.config.start_delay_ms for call in tap.calls]
    assert delays[0] == 0 < delays[1] <= first_ms + 1
    assert delays[2] <= first_ms + second_ms + 1


async def test_the_next_turn_is_ready_before_a_paced_one_ends(socket, tap):
    paused = {"config": {"max_lead_ms": 100}, **WHOLE, "playback": {"paused": True}}
    await send(socket, paused, {"config": {}}, WHOLE)
    while len(tap.calls) < 2 or not tap.calls[1].audio_ms:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    assert not tap.calls[0].is_finished

    await send(socket, {"turn": 1, "playback": {"played_ms": 60_000}})
    assert kind((await until(socket))[-1]) == "finished"
    assert not any(request.HasField("playback") for request in tap.calls[1].requests)


async def test_a_config_lasts_but_ordering_and_traceparent_do_not(socket, tap, request):
    config = {"encoding": "mulaw", "ordering": {"key": request.node.name}}
    await send(socket, {"config": config, "traceparent": "00-a-b-01"}, {"text": SHORT})
    await send(socket, {"end": True}, {"text": SHORT}, {"config": {"speed": 2}}, {"end": True})
    await send(socket, WHOLE)
    rates = [(await until(socket))[0]["started"]["sample_rate_hz"] for _ in range(3)]
    assert rates == [8_000, 8_000, 22_050]
    assert [call.config.HasField("ordering") for call in tap.calls] == [True, False, False]
    assert [call.metadata.get("traceparent") for call in tap.calls] == ["00-a-b-01", None, None]


async def test_text_for_a_closed_turn_is_never_spoken(socket):
    await send(socket, {"turn": 0, "text": "Zero."}, {"turn": 7, "text": "Seven.", "end": True})
    await send(socket, {"turn": 0, "text": "Late."}, {"turn": 7, "text": "Late.", "end": True})
    turns = [await until(socket) for _ in range(2)]
    assert [(turns_of(turn), text_of(turn)) for turn in turns] == [({0}, "Zero."), ({7}, "Seven.")]

    await send(socket, {"turn": 8, **CANCEL}, {"turn": 8, "text": "Interrupted before it began."})
    assert await receive(socket) == {"cancelled": {"turns": []}}
    await next_turn_is_untouched(socket, 9)


async def test_cancel_drops_every_unfinished_turn(socket, tap):
    await send(socket, {"text": LONG, "end": True}, WHOLE, {"text": "Still open"})
    await until(socket, "audio")
    await send(socket, CANCEL, {"turn": 3, "text": " and late."})
    assert (await until(socket))[-1] == {"cancelled": {"turns": [1, 2, 3]}}
    await tap.calls[0].over.wait()
    await next_turn_is_untouched(socket, 4)
    assert [call.is_finished for call in tap.calls] == [False, True]


async def test_cancel_and_new_text_may_share_a_message(socket):
    await send(socket, {"text": LONG}, {**CANCEL, **WHOLE})
    assert (await until(socket))[-1] == {"cancelled": {"turns": [1]}}
    assert text_of(await until(socket)) == SHORT


async def test_each_turn_has_one_ending_whenever_the_cancel_lands(socket):
    landings = [None, "started", "segment", "audio", "finished"] * 5
    for number, after in enumerate(landings, 1):
        await send(socket, WHOLE)
        seen = await until(socket, after) if after else []
        await send(socket, CANCEL)
        *before, answer = seen + await until(socket, "cancelled")
        finished = [message["turn"] for message in before if kind(message) == "finished"]
        assert finished + answer["cancelled"]["turns"] == [number]
        assert not before or (kind(before[0]), turns_of(before)) == ("started", {number})


async def test_a_slow_reader_slows_the_call_and_can_still_cancel_it(gateway, socket, tap):
    await send(socket, {"text": LONG, "end": True})
    await until(socket, "audio")
    await read_a_long_turn(gateway)
    await send(socket, CANCEL)
    await tap.calls[0].over.wait()
    await send(socket, CANCEL)
    backlog = await until(socket)
    assert backlog[-1] == {"cancelled": {"turns": [1]}}
    assert len(audio_of(backlog)) < 60 * 44_100
    assert await receive(socket) == {"cancelled": {"turns": []}}
    await next_turn_is_untouched(socket, 2)


async def test_closing_cancels_the_call(socket, tap):
    await send(socket, {"text": SHORT, "flush": True})
    await until(socket, "flushed")
    await socket.close()
    await tap.calls[0].over.wait()
    assert not tap.calls[0].is_finished


@pytest.mark.parametrize(
    ("opening", "reason"),
    [
        ([{"config": {"voice": "nobody"}, "text": "Lost"}], "UNKNOWN_VOICE"),
        ([{"config": {"encoding": "ogg"}, "text": "Lost"}], "BAD_FIELD"),
        ([{"text": "Lost"}, {"text": " words", "pitch": 2}], "BAD_FIELD"),
        ([{"text": "Lost"}, {"text": " words", "config": {}}], "BAD_FIELD"),
        ([{"text": "Lost"}, {"text": 42}], "BAD_FIELD"),
        ([{"text": "a " * 50_001}], "OVER_LIMIT"),
    ],
    ids=["refused", "bad config", "unknown field", "second config", "not text", "too long"],
)
async def test_a_failed_turn_drops_its_text_up_to_its_end(socket, opening, reason):
    await send(socket, *opening)
    ending = (await until(socket))[-1]
    assert (ending["turn"], ending["error"]["reason"]) == (1, reason)
    await send(socket, {"text": " and more."}, {"end": True}, {"config": {}})
    await next_turn_is_untouched(socket, 2)


async def test_a_failure_after_audio_spares_the_socket(socket, tap):
    tap.fail_after_audio = FAULT
    await send(socket, {"text": SHORT, "flush": True})
    *_, audio, ending = await until(socket)
    assert (kind(audio), ending["turn"], ending["error"]["reason"]) == ("audio", 1, "ENGINE_FAULT")
    tap.fail_after_audio = None
    await send(socket, CANCEL)
    assert await receive(socket) == {"cancelled": {"turns": []}}
    await next_turn_is_untouched(socket, 2)


async def test_a_message_that_belongs_to_no_turn_harms_none(socket):
    await send(socket, {"config": {"idle_flush_ms": 0}, "text": "Hello"})
    for frame, named in [
        ("{", "JSON"),
        ("null", "JSON object"),
        (b"{}", "binary"),
        ('{"turn": -1, "text": "No"}', "turn must be"),
        ('{"txt": "No"}', "allowed: config, text, flush, end, playback, turn, cancel"),
        ('{"cancel": "yes"}', "cancel must be"),
        ('{"traceparent": "é"}', "traceparent"),
        ('{"config": {"speed": "fast"}}', "config.speed"),
    ]:
        await (socket.send_bytes if isinstance(frame, bytes) else socket.send_str)(frame)
        answer = await receive(socket)
        assert (answer["turn"], answer["error"]["reason"]) == (None, "BAD_FIELD")
        assert named in answer["error"]["message"]
    await send(socket, {"text": " there.", "end": True})
    assert text_of(await until(socket)) == SHORT


async def test_the_queue_of_turns_is_bounded(socket):
    await send(socket, {"config": {"max_lead_ms": 100}, "text": LONG, "end": True})
    await send(socket, *[WHOLE] * GatewayLimits().queued_turns, CANCEL)
    refusal = (await until(socket))[-1]
    assert (refusal["turn"], refusal["error"]["reason"]) == (
        GatewayLimits().queued_turns + 1,
        "OVER_LIMIT",
    )
    assert len((await until(socket))[-1]["cancelled"]["turns"]) == GatewayLimits().queued_turns


async def test_a_queued_turn_holds_any_number_of_tokens_but_not_of_flushes(socket, tap):
    paused = {"config": {"max_lead_ms": 100}, "text": SHORT * 5, "playback": {"paused": True}}
    await send(socket, paused, {"turn": 2, "config": {}, "text": SHORT})
    await send(socket, *[{"text": " "}] * 3 * GatewayLimits().queued_flushes)
    await send(
        socket, {"turn": 3, "text": SHORT}, *[{"flush": True}] * 2 * GatewayLimits().queued_flushes
    )
    ending = None
    while ending is None or kind(ending) != "finished":
        await send(socket, {"turn": 1, "playback": {"played_ms": 60_000}})
        ending = (await until(socket, "audio", "finished"))[-1]
    assert text_of(await until(socket, "finished")) == SHORT
    assert (await receive(socket))["error"]["reason"] == "OVER_LIMIT"


async def test_only_a_message_over_the_limit_closes_the_socket(socket, limits):
    largest = '{"text": "Hi.", "end": true}'.ljust(limits.body_bytes)
    await socket.send_str(largest)
    assert kind((await until(socket))[-1]) == "finished"
    await socket.send_str(largest + " ")
    await socket.receive()
    assert socket.close_code == aiohttp.WSCloseCode.MESSAGE_TOO_BIG


@pytest.mark.parametrize("limits", [GatewayLimits(silent_peer_s=6_000)])
async def test_keepalive_keeps_a_peer_that_answers_and_drops_one_that_stops(gateway, skip_time):
    async with gateway.ws_connect("/v1/stream", autoping=False) as socket:

        async def round_trip():
            await socket.ping(b"anyone?")
            assert (await socket.receive())[:2] == (aiohttp.WSMsgType.PONG, b"anyone?")

        await round_trip()
        for _ in range(8):
            skip_time(1_000)
            assert (await socket.receive()).type is aiohttp.WSMsgType.PING
            await socket.pong()
            await round_trip()
        skip_time(6_000)
        assert {frame.type async for frame in socket} <= {aiohttp.WSMsgType.PING}
    assert socket.close_code == aiohttp.WSCloseCode.ABNORMAL_CLOSURE


async def test_any_mix_of_messages_keeps_turns_whole_and_apart(socket):
    choices = [
        *[{"text": "Hello there. "}, {"end": True}, WHOLE] * 3,
        *[CANCEL, {"flush": True}, {"playback": {"played_ms": 100}}, {"text": "No", "pitch": 2}],
        *[{"config": {}}, {"config": {"voice": "nobody"}}, {"config": {}, "text": SHORT}],
    ]
    random = Random(1)
    messages = random.choices(choices, k=300)

    async def talk():
        for message in messages:
            await send(socket, message)
            await asyncio.sleep(random.choice([0, 0, 0.001, 0.01]))
        await send(socket, CANCEL)

    talking, ended, sounding = asyncio.create_task(talk()), [], None
    for _ in range(messages.count(CANCEL) + 1):
        for message in await until(socket, "cancelled"):
            match kind(message):
                case "started":
                    assert sounding is None
                    sounding = message["turn"]
                case "audio":
                    assert sounding is not None
                case "cancelled":
                    ended, sounding = ended + message["cancelled"]["turns"], None
                case "error":
                    assert sounding in (None, message["turn"])
                    ended, sounding = [*ended, message["turn"]], None
                case "finished":
                    assert sounding == message["turn"]
                    ended, sounding = [*ended, sounding], None
                case _:
                    assert sounding == message["turn"]
    await talking
    assert ended == list(range(1, len(ended) + 1))
    await send(socket, {"config": {}})
    await next_turn_is_untouched(socket, len(ended) + 1)
