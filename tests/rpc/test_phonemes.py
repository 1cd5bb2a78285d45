"""Each word's phonemes, from a real Piper voice."""

import json

import numpy as np
import pytest

import onset
from tests.support.calls import samples_of, streamed, synthesize
from tests.support.phonemes import checked_phonemes

TEXT = "She chose $2, boy. Nguyen left."
NAME = {"written": "Nguyen", "ipa": "ˈŋwɪn"}
PHONEMES = {
    "She": "ʃ iː",
    "chose": "tʃ ˈəʊ z",
    "$2": "t ˈuː d ˈɒ l ə z",
    "boy": "b ˈɔɪ",
    "Nguyen": "ŋ w ˈɪ n",
    "left": "l ˈɛ f t",
}
"""The default voice was trained on espeak's British phonemes."""


@pytest.mark.parametrize("speed", [0.25, 1, 4])
async def test_phonemes_lie_in_their_words_at_any_speed(stub, speed):
    config = {"speed": speed, "seed": 1, "pronunciations": [NAME], "sample_rate_hz": 8000}
    stream = await streamed(stub, TEXT, phonemes=True, **config)
    assert checked_phonemes(stream.all("segment")) == PHONEMES


async def test_asking_changes_no_sound_and_the_cache_keeps_them(stub):
    plain = await synthesize(stub, TEXT, seed=18, pronunciations=[NAME])
    asked = await synthesize(stub, TEXT, seed=18, pronunciations=[NAME], phonemes=True)
    again = await synthesize(stub, TEXT, seed=18, pronunciations=[NAME], phonemes=True)
    plain_again = await synthesize(stub, TEXT, seed=18, pronunciations=[NAME])
    assert samples_of(asked.audio) == pytest.approx(samples_of(plain.audio), abs=1e-3)
    assert again.summary.compute_ms == 0
    assert again.segments == asked.segments
    assert checked_phonemes(again.segments) == PHONEMES
    assert not any(checked_phonemes(plain_again.segments).values())


async def test_the_times_are_where_the_sounds_are(stub):
    response = await synthesize(stub, "Messy lasso, racing.", seed=1, phonemes=True)
    audio, per_ms = samples_of(response.audio), response.info.sample_rate_hz / 1000

    def crossings(phoneme):
        part = audio[int(phoneme.start_ms * per_ms) : int(phoneme.end_ms * per_ms)]
        return np.mean(np.diff(np.signbit(part)))

    phonemes = [each for word in response.segments[0].words for each in word.phonemes]
    hisses = [crossings(each) for each in phonemes if each.ipa == "s"]
    vowels = [crossings(each) for each in phonemes if "ˈ" in each.ipa]
    assert len(hisses) == len(vowels) == 3
    assert min(hisses) > max(vowels)


async def test_http_and_the_websocket_give_them(http):
    body = {"text": "Boy.", "config": {"phonemes": True}}
    reply = await http.post("/v1/synthesize", json=body, headers={"Accept": "application/x-ndjson"})
    events = [json.loads(line) for line in (await reply.text()).splitlines()]
    (segment,) = (event["segment"] for event in events if "segment" in event)
    assert [each["ipa"] for each in segment["words"][0]["phonemes"]] == ["b", "ˈɔɪ"]
    async with http.ws_connect("/v1/stream") as socket:
        await socket.send_json(body | {"end": True})
        assert "started" in await socket.receive_json()
        assert (await socket.receive_json())["segment"] == segment


def test_the_python_client_gives_them(server):
    with onset.Client(server.grpc) as client:
        speech = client.synthesize("Boy.", phonemes=True)
        assert client.voices()[0].has_phoneme_timing
    assert isinstance(speech.segments[0].words[0].phonemes[0], onset.Phoneme)
    assert checked_phonemes(speech.segments) == {"Boy": "b ˈɔɪ"}
