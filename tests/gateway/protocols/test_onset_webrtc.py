"""Turns over WebRTC. The messages' own rules are in test_onset_websocket.py."""

import asyncio
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.webrtc_client import connected
from gateway_aio import Lifecycle
from gateway_aio.protocols.onset_stream.webrtc import HELD_BACK_MS, LEAD_MS
from onset.v1 import tts_pb2 as pb
from tests.gateway.running import running
from tests.gateway.sockets import kind, send, text_of, turns_of
from tests.gateway.speech import FAULT, LONG, SHORT, direct
from tests.gateway.webrtc import (
    cut_out,
    end_of,
    heard,
    on_loopback,  # noqa: F401
    pieces_of,
    receive,
    sounding,
    ticks_between,
    until,
)
from tests.support.waiting import PATIENCE_S, wait_until

WHOLE = {"text": SHORT, "end": True}


@pytest.fixture
def endless_lead(monkeypatch):
    """So much audio is then queued that no busy machine plays it out during a test."""
    monkeypatch.setattr("gateway_aio.protocols.onset_stream.webrtc.LEAD_MS", 10**7)


@pytest.fixture
async def client(gateway):
    async with connected(gateway) as client:
        yield client


def likeness(one, other):
    """1 for the same wave. Speech that is out of place by a millisecond is far from that."""
    length = min(len(one), len(other))
    return np.corrcoef(one[:length], other[:length])[0, 1]


async def test_each_turn_lies_in_the_track_where_its_events_say(client, server):
    texts = SHORT, "Goodbye."
    await send(client, {"config": {"seed": 1}}, *({"text": text, "end": True} for text in texts))
    turns = [await until(client) for _ in texts]
    await heard(client, turns[-1])
    for number, (text, messages) in enumerate(zip(texts, turns, strict=True), 1):
        assert [kind(message) for message in messages[:3]] == ["started", "segment", "on_track"]
        assert (turns_of(messages), text_of(messages)) == ({number}, text)
        pieces = pieces_of(messages)
        ends = [0, *(piece["end_ms"] for piece in pieces)]
        assert [
            *(piece["start_ms"] for piece in pieces),
            messages[-1]["finished"]["audio_ms"],
        ] == ends
        pcm = np.frombuffer(direct(server, text, seed=1, sample_rate_hz=48_000).audio, "<i2")
        assert likeness(cut_out(client.packets, pieces), pcm) > 0.9
    first, second = map(pieces_of, turns)
    assert ticks_between(end_of(first[-1]), second[0]["rtp_timestamp"]) >= 0


async def test_the_packets_are_the_services_own_and_each_is_repeated_if_the_offer_allows(
    gateway, tap
):
    async with connected(gateway, redundancy=True) as client:
        await send(client, WHOLE)
        await heard(client, await until(client))
    spoken = sounding(client.packets)
    assert len(spoken) >= tap.calls[0].audio_ms // 20
    assert all(packet.data in tap.calls[0].audio for packet in spoken)
    repeated = {(copy.timestamp, copy.data) for copy in client.copies}
    followed = [
        a for a, b in pairwise(client.packets) if ticks_between(a.timestamp, b.timestamp) == 960
    ]
    assert repeated == {(packet.timestamp, packet.data) for packet in followed} != set()


async def test_a_long_turn_is_paced_and_the_service_hears_where_playback_is(client, tap):
    await send(client, {"text": LONG})
    while pieces_of(await until(client, "on_track"))[0]["start_ms"] < LEAD_MS + 500:
        pass
    (call,) = tap.calls
    await wait_until(lambda: any(request.playback.played_ms > 500 for request in call.requests))
    await send(client, {"cancel": True})
    await until(client)
    reported_ms = max(request.playback.played_ms for request in call.requests)
    assert reported_ms - HELD_BACK_MS <= 20 * len(client.packets)
    assert 20 * len(sounding(client.packets)) < call.audio_ms


async def test_a_cancel_silences_the_very_next_packet(client, tap, endless_lead):
    await send(client, {"text": LONG[:1_050], "flush": True})
    await until(client, "flushed")
    await wait_until(lambda: len(client.packets) > 10)
    before_the_answer = []
    client.channel.on(
        "message",
        lambda text: "cancelled" in text and before_the_answer.append(len(client.packets)),
    )
    await send(client, {"cancel": True})
    assert (await until(client))[-1] == {"cancelled": {"turns": [1]}}
    await wait_until(lambda: len(client.packets) > before_the_answer[0] + 10)
    assert sounding(client.packets[before_the_answer[0] :]) == []
    await tap.calls[0].over.wait()
    await send(client, WHOLE)
    assert text_of(await until(client)) == SHORT


async def test_a_turn_behind_queued_audio_is_less_urgent_and_a_cancel_drops_that_audio(
    client, tap, endless_lead
):
    await send(client, {"text": LONG[:1_050], "end": True})
    await until(client)
    await send(client, WHOLE)
    await until(client)
    await send(client, {"cancel": True}, WHOLE)
    assert await receive(client) == {"cancelled": {"turns": []}}
    await until(client)
    assert [call.config.start_delay_ms > 0 for call in tap.calls] == [False, True, False]


@pytest.mark.parametrize("config", [{"encoding": "mp3"}, {"start_delay_ms": 500}])
async def test_an_option_that_the_track_cannot_honour_fails_its_turn(client, tap, config):
    await send(client, {"config": config, **WHOLE})
    error = (await receive(client))["error"]
    assert (error["reason"], next(iter(config)) in error["message"]) == ("UNSUPPORTED_OPTION", True)
    await send(client, {"config": {"encoding": "ogg_opus"}, **WHOLE})
    assert kind((await until(client))[-1]) == "finished"
    assert [call.config.encoding for call in tap.calls] == [pb.AUDIO_ENCODING_OGG_OPUS]


async def test_errors_leave_the_channel_usable(client, tap):
    client.channel.send(b"binary")
    client.channel.send("not JSON")
    await send(client, {"playback": {"played_ms": 5}}, {"playback": {"paused": True}})
    errors = [await receive(client) for _ in range(3)]
    assert [(each["turn"], each["error"]["reason"]) for each in errors] == [
        (None, "BAD_FIELD"),
        (None, "BAD_FIELD"),
        (None, "UNSUPPORTED_OPTION"),
    ]
    tap.fail_after_audio = FAULT
    await send(client, WHOLE)
    assert (await until(client))[-1]["error"]["reason"] == "ENGINE_FAULT"
    tap.fail_after_audio = None
    await send(client, WHOLE)
    assert kind((await until(client))[-1]) == "finished"


async def test_draining_plays_a_turn_to_its_end_and_then_closes(no_logged_errors, tap):
    lifecycle = Lifecycle()
    async with (
        running(tap.address, lifecycle=lifecycle) as http,
        connected(http) as speaking,
        connected(http) as idle,
    ):
        await send(speaking, {"text": SHORT, "flush": True})
        messages = await until(speaking, "flushed")
        draining = asyncio.create_task(lifecycle.drain())
        assert await receive(idle) is None
        assert (await http.post("/v1/webrtc", json={})).status == 503
        await send(speaking, {"text": " Bye.", "end": True})
        messages += await until(speaking)
        assert (kind(messages[-1]), await receive(speaking)) == ("finished", None)
        await heard(speaking, messages)
        await asyncio.wait_for(draining, PATIENCE_S)


async def test_a_turn_that_outlasts_the_grace_period_gets_an_error(
    no_logged_errors, tap, monkeypatch
):
    monkeypatch.setattr("gateway_aio.lifecycle._FINAL_WRITES_S", PATIENCE_S)
    lifecycle = Lifecycle()
    async with running(tap.address, lifecycle=lifecycle) as http, connected(http) as client:
        await send(client, {"text": LONG, "end": True})
        await until(client, "on_track")
        cutting = asyncio.create_task(lifecycle.cut_off())
        assert (await until(client))[-1]["error"]["reason"] == "NOT_READY"
        await client.connection.close()
        await cutting
