import base64
import io
import json
import wave

import aiohttp
import pytest

from gateway_aio import GatewayLimits
from gateway_aio.backend import client
from gateway_aio.protocols.openai import STOCK_VOICES, stand_in_for
from onset.v1 import tts_pb2 as pb
from tests.audio.decoding import decode
from tests.gateway.speech import FAULT, SEVERAL_VOICES, SHORT
from tts_service.audio.types import Encoding


def speech(gateway, **fields):
    body = {"model": "anything", "input": SHORT, "voice": "alloy", **fields}
    return gateway.post("/v1/audio/speech", json=body)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        (None, Encoding.MP3),
        ("opus", Encoding.OGG_OPUS),
        ("aac", Encoding.AAC),
        ("flac", Encoding.FLAC),
        ("wav", Encoding.WAV),
        ("pcm", Encoding.PCM_S16LE),
    ],
)
async def test_each_format_has_the_whole_turn_at_24_khz(gateway, tap, name, encoding):
    response = await speech(gateway, response_format=name, instructions="Be cheerful.")
    heard_ms = len(decode(encoding, await response.read(), 24_000)) / 24
    assert -1 <= heard_ms - tap.calls[0].audio_ms < 50


async def test_sse_is_deltas_and_then_done(gateway, tap):
    response = await speech(gateway, response_format="pcm", stream_format="sse")
    assert response.content_type == "text/event-stream"
    blocks = (await response.text()).removesuffix("\n\n").split("\n\n")
    *deltas, done = (json.loads(block.removeprefix("data: ")) for block in blocks)
    assert {delta["type"] for delta in deltas} == {"speech.audio.delta"}
    audio = b"".join(base64.b64decode(delta["audio"]) for delta in deltas)
    assert len(audio) / 48 == pytest.approx(tap.calls[0].audio_ms, abs=1.1)
    assert (done["type"], done["usage"]["input_tokens"]) == ("speech.audio.done", len(SHORT))


async def test_sse_breaks_on_a_failure_since_clients_ignore_error_events(gateway, tap):
    tap.fail_after_audio = FAULT
    response = await speech(gateway, stream_format="sse")
    with pytest.raises(aiohttp.ClientPayloadError):
        await response.read()


@pytest.mark.parametrize("voice", ["ash", "en_US-john-medium", {"id": "en_US-john-medium"}])
async def test_voice_and_speed_reach_the_service(gateway, tap, voice):
    await (await speech(gateway, voice=voice, speed=2)).read()
    assert (tap.calls[0].config.voice, tap.calls[0].config.speed) == ("en_US-john-medium", 2)


async def test_other_servers_fields_are_ignored(gateway):
    response = await speech(gateway, volume_multiplier=1, normalization_options={}, stream=True)
    assert (response.status, response.content_length) == (200, None)


async def test_a_whole_file_has_its_length(gateway, tap):
    response = await speech(gateway, response_format="wav", stream=False)
    with wave.open(io.BytesIO(await response.read())) as file:
        assert 44 + 2 * file.getnframes() == response.content_length
        assert file.getnframes() / 24 == pytest.approx(tap.calls[0].audio_ms, abs=1.1)


async def test_voices_are_listed_with_their_speakers(gateway, tap):
    tap.voices = SEVERAL_VOICES
    names = ["amy", "eva", "kokoro", "kokoro#af_heart", "kokoro#bf_emma"]
    listed = await (await gateway.get("/v1/audio/voices")).json()
    assert listed == {"voices": [{"id": name, "name": name} for name in names]}
    assert {"id": "tts-1"} in (await (await gateway.get("/v1/audio/models")).json())["models"]


@pytest.mark.parametrize(
    ("fields", "voice", "language"),
    [
        ({"voice": "bf_emma", "lang_code": "b"}, "bf_emma", "en-GB"),
        ({"voice": "af_heart(2)+bf_emma"}, "af_heart(2)+bf_emma", ""),
        ({"voice": "kokoro#bf_emma", "language": "Auto"}, "kokoro#bf_emma", ""),
        ({"voice": "nova", "language": "de"}, "eva", "de"),
        ({"voice": None, "lang_code": "en-gb"}, "kokoro", "en-gb"),
        ({"voice": "amy", "language": "de"}, "amy", "de"),
    ],
)
async def test_speakers_and_languages_find_their_voice(gateway, tap, fields, voice, language):
    tap.voices = SEVERAL_VOICES
    await (await speech(gateway, **fields)).read()
    assert (tap.calls[0].config.voice, tap.calls[0].config.language) == (voice, language)


@pytest.mark.parametrize("limits", [GatewayLimits(silent_peer_s=36_000)])
async def test_stand_ins_come_from_a_list_that_each_key_keeps_for_a_while(
    gateway, tap, skip_time, monkeypatch
):
    async def voice_for(key):
        headers = {"Authorization": f"Bearer {key}"}
        body = {"input": SHORT, "voice": "alloy"}
        await (await gateway.post("/v1/audio/speech", json=body, headers=headers)).read()
        return tap.calls[-1].config.voice

    monkeypatch.setattr(client, "_RECENT_S", 3_600)
    monkeypatch.setattr(client, "_RECENT_KEYS", 2)
    amy, eva, kokoro = SEVERAL_VOICES
    tap.voices = [kokoro]
    assert await voice_for("a") == "kokoro"  # The service lacks it, so that list is dropped.
    monkeypatch.setattr(client.Backend, "forget_lists_with", lambda *_: None)
    tap.voices = [amy]
    assert await voice_for("a") == "amy"
    tap.voices = [eva]
    assert [await voice_for(key) for key in "abca"] == ["amy", "eva", "eva", "eva"]
    tap.voices = [kokoro]
    skip_time(3_600)
    assert await voice_for("a") == "kokoro"


def test_stock_names_go_to_voices_of_the_default_language():
    names = {"amy": "en-US", "eva": "de-DE", "cori": "en-GB", "onyx": "fr-FR"}
    loaded = [pb.Voice(name=name, languages=[tag]) for name, tag in names.items()]
    chosen = {name: stand_in_for(name, loaded) for name in STOCK_VOICES}
    assert len(chosen) == 13
    assert (chosen["alloy"], chosen.pop("onyx")) == ("amy", "onyx")
    assert set(chosen.values()) == {"amy", "cori"}


@pytest.mark.parametrize(
    ("fields", "status", "code", "named"),
    [
        ({"input": ""}, 400, "BAD_FIELD", "input is empty"),
        ({"input": None}, 400, "BAD_FIELD", "input must be"),
        ({"input": "a" * 5_001}, 400, "OVER_LIMIT", "5,000"),
        ({"response_format": "ogg"}, 400, "BAD_FIELD", "mp3, opus, aac, flac, wav, pcm"),
        ({"stream_format": []}, 400, "BAD_FIELD", "audio, sse"),
        ({"speed": "fast"}, 400, "BAD_FIELD", "speed must be a number"),
        ({"voice": {}}, 400, "BAD_FIELD", "voice must be a string"),
        ({"stream": "no"}, 400, "BAD_FIELD", "stream must be true or false"),
        ({"language": ["en"]}, 400, "BAD_FIELD", "language must be a string"),
        ({"lang_code": "j"}, 400, "UNSUPPORTED_OPTION", "does not speak 'ja'"),
        ({"voice": "af_heart"}, 404, "UNKNOWN_VOICE", "af_heart"),
        ({"voice": "nobody"}, 404, "UNKNOWN_VOICE", "en_US-john-medium"),
    ],
)
async def test_errors_have_openais_shape(gateway, fields, status, code, named):
    response = await speech(gateway, **fields)
    error = (await response.json())["error"]
    assert (response.status, error["code"]) == (status, code)
    assert (error["type"], error["param"]) == ("invalid_request_error", None)
    assert named in error["message"]


@pytest.mark.parametrize(
    ("method", "path", "origin", "code", "kind"),
    [
        ("POST", "/v1/audio/speech", "https://example.com", "ORIGIN_FORBIDDEN", "permission_error"),
        ("GET", "/v1/audio/speech", None, "WRONG_METHOD", "invalid_request_error"),
        ("POST", "/v1/audio/transcriptions", None, "UNKNOWN_ROUTE", "invalid_request_error"),
        ("GET", "/v1/models/tts-1", None, "UNKNOWN_ROUTE", "invalid_request_error"),
    ],
)
async def test_errors_from_before_the_route_have_it_too(gateway, method, path, origin, code, kind):
    response = await gateway.request(method, path, headers={"Origin": origin} if origin else {})
    error = (await response.json())["error"]
    assert (error["code"], error["type"], error["param"]) == (code, kind, None)
