import pytest

from gateway_aio import GatewayLimits
from onset.v1 import tts_pb2 as pb
from tests.gateway.speech import FAULT, LONG, SHORT, direct
from tests.support.waiting import eventually


def whole_file(gateway, text=SHORT, headers=None, **config):
    body = {"text": text, "config": config, "stream": False}
    return gateway.post("/v1/synthesize", json=body, headers=headers)


async def refusal(response):
    return response.status, (await response.json())["error"]["reason"]


@pytest.mark.parametrize("text", [SHORT, LONG[:420], "🙂"], ids=["short", "long", "silent"])
@pytest.mark.parametrize(
    ("encoding", "rate"),
    [("wav", 22_050), ("flac", 8_000), ("flac", 48_000), ("mp3", 24_000), ("pcm_s16le", 16_000)],
)
async def test_the_file_is_what_the_unary_call_gives(gateway, server, text, encoding, rate):
    config = {"sample_rate_hz": rate, "seed": 1}
    number = pb.AudioEncoding.Value(f"AUDIO_ENCODING_{encoding.upper()}")
    expected = direct(server, text, encoding=number, **config).audio  # This fills the cache.
    response = await whole_file(gateway, text, encoding=encoding, **config)
    audio = await response.read()
    assert response.content_length == len(audio)
    assert response.headers["Onset-Sample-Rate"] == str(rate)
    assert audio[:44] == expected[:44]
    assert len(audio) == pytest.approx(len(expected), rel=0.01 if encoding == "flac" else 0)


async def test_a_failure_after_audio_is_a_status(gateway, tap):
    tap.fail_after_audio = FAULT
    assert await refusal(await whole_file(gateway)) == (500, "ENGINE_FAULT")


async def test_events_cannot_be_a_whole_file(gateway):
    response = await whole_file(gateway, headers={"Accept": "text/event-stream"})
    assert await refusal(response) == (400, "BAD_FIELD")


@pytest.mark.parametrize("limits", [GatewayLimits(whole_file_bytes=200_000)])
async def test_a_file_over_the_limit_stops_its_turn_and_frees_its_bytes(gateway, tap):
    assert await refusal(await whole_file(gateway, LONG)) == (400, "OVER_LIMIT")
    await tap.calls[0].over.wait()
    assert not tap.calls[0].is_finished
    for _ in range(8):
        assert len(await (await whole_file(gateway)).read()) > 25_000


@pytest.mark.parametrize("limits", [GatewayLimits(whole_file_bytes=12_000_000)])
async def test_files_share_the_limit_until_their_readers_leave(gateway, server):
    sentence_bytes = len(direct(server, LONG[:21], seed=1).audio)
    text = LONG[:21] * (9_000_000 // sentence_bytes)
    unread = await whole_file(gateway, text, seed=1)
    assert unread.status == 200
    assert await refusal(await whole_file(gateway, text, seed=1)) == (429, "OVERLOADED")
    unread.close()

    async def is_served():
        async with whole_file(gateway, text, seed=1) as response:
            return response.status == 200

    await eventually(is_served)
