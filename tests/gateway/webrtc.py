"""Reading a WebRTC peer in tests. Import `on_loopback` with it."""

import asyncio

import aioice.ice
import av
import numpy as np
import pytest

from gateway_aio.listeners.webrtc import peer
from gateway_aio.listeners.webrtc.track import SILENCE
from tests.gateway.sockets import ENDINGS, kind
from tests.support.waiting import PATIENCE_S, wait_until


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    """aiortc's client would use every interface but this one."""
    monkeypatch.setattr(aioice.ice, "get_host_addresses", lambda **_: ["127.0.0.1"])
    monkeypatch.setattr(peer, "CONSENT_S", PATIENCE_S)


async def receive(client):
    return await asyncio.wait_for(client.receive_json(), PATIENCE_S)


async def until(client, *kinds):
    """Every message up to the first of one of these kinds; by default, up to an ending."""
    messages = [await receive(client)]
    while kind(messages[-1]) not in (kinds or ENDINGS):
        messages.append(await receive(client))
    return messages


def pieces_of(messages):
    return [message["on_track"] for message in messages if "on_track" in message]


def ticks_between(earlier, later):
    return (later - earlier + 2**31) % 2**32 - 2**31


def end_of(piece):
    return piece["rtp_timestamp"] + 48 * (piece["end_ms"] - piece["start_ms"])


async def heard(client, messages):
    """Waits until the track has passed these messages' audio."""
    end = end_of(pieces_of(messages)[-1])
    await wait_until(lambda: any(ticks_between(end, p.timestamp) >= 0 for p in client.packets[-1:]))


def sounding(packets):
    return [packet for packet in packets if packet.data != SILENCE]


def cut_out(packets, pieces):
    """The samples that the pieces point to, at 48 kHz. The packets' own silence is skipped."""
    decoder, first = av.CodecContext.create("libopus", "r"), packets[0].timestamp
    decoder.layout, decoder.sample_rate = "mono", 48_000
    track = np.zeros(ticks_between(first, packets[-1].timestamp) + 960)
    for packet in sounding(packets):
        at = ticks_between(first, packet.timestamp)
        (frame,) = decoder.decode(av.Packet(packet.data))
        track[at + 960 - frame.samples : at + 960] = frame.to_ndarray()[0]
    places = [(piece["rtp_timestamp"], end_of(piece)) for piece in pieces]
    return np.concatenate(
        [track[ticks_between(first, start) : ticks_between(first, end)] for start, end in places]
    )
