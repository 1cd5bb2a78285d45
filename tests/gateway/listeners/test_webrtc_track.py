"""The track's timing, and the Ogg reader, against the service's own encoder."""

import asyncio
import io
from itertools import pairwise

import av
import numpy as np
import pytest
from aiortc.rtp import RtpPacket

from gateway_aio.listeners.webrtc import track as track_module
from gateway_aio.listeners.webrtc.track import SILENCE, OggOpusReader, PayloadTypes, Track
from gateway_aio.protocols.onset_stream.webrtc import HELD_BACK_MS
from tests.gateway.webrtc import ticks_between
from tests.support.waiting import PATIENCE_S, wait_until
from tts_service.audio.encoder import Encoder
from tts_service.audio.types import Encoding

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 22_050).astype(np.float32)


@pytest.mark.parametrize("rate", [8_000, 24_000, 48_000])
@pytest.mark.parametrize("cut", [1, 100, 10**6])
def test_the_reader_finds_ffmpegs_packets_however_the_stream_is_cut(rate, cut):
    encoder, reader = Encoder(Encoding.OGG_OPUS, 22_050, rate), OggOpusReader()
    stream = encoder.encode(NOISE) + encoder.finish()
    found = [p for at in range(0, len(stream), cut) for p in reader.read(stream[at : at + cut])]
    with av.open(io.BytesIO(stream)) as file:
        assert found == [bytes(packet) for packet in file.demux() if packet.size]
    assert 48_000 <= reader.ticks < 48_000 + 960


def test_the_encoder_holds_back_no_more_than_the_scheduler_is_told():
    encoder = Encoder(Encoding.OGG_OPUS, 22_050, 24_000)
    for piece in np.array_split(NOISE, 97):
        encoder.encode(piece)
        assert encoder.written_ms - encoder.playable_ms <= HELD_BACK_MS


@pytest.fixture
def sent():
    return []


@pytest.fixture
async def track(sent):
    async def send(data):
        sent.append(RtpPacket.parse(data))

    track = Track(PayloadTypes(opus=111, red=None), send)
    pacing = asyncio.create_task(track.run())
    yield track
    pacing.cancel()


async def test_silence_follows_the_audio_for_a_second_and_then_the_clock_runs_on_unsent(
    track, sent
):
    began = asyncio.get_running_loop().time()
    track.add([b"one", b"two"])
    await wait_until(lambda: track.is_idle)
    assert asyncio.get_running_loop().time() - began > 1
    await asyncio.sleep(0.2)
    assert [packet.payload for packet in sent] == [b"one", b"two", *[SILENCE] * 50]
    track.add([b"three"])
    end = track.end_timestamp
    await track.next_packet()
    *steps, rest = (ticks_between(a.timestamp, b.timestamp) for a, b in pairwise(sent[:53]))
    assert (set(steps), rest >= 4_800, ticks_between(sent[52].timestamp, end)) == ({960}, True, 960)
    assert {b.sequence_number - a.sequence_number for a, b in pairwise(sent)} == {1}
    assert [index for index, packet in enumerate(sent) if packet.marker] == [0, 52]


async def test_audio_that_is_a_little_late_keeps_its_place(track, sent, monkeypatch):
    monkeypatch.setattr(track_module, "GRACE_S", PATIENCE_S)
    track.add([b"one"])
    await track.next_packet()
    await asyncio.sleep(0.1)
    track.add([b"two"])
    await track.next_packet()
    assert [packet.payload for packet in sent] == [b"one", b"two"]
    assert ticks_between(sent[0].timestamp, sent[1].timestamp) == 960
