import asyncio
import base64
import io
import json

import aiohttp
import grpc
import numpy as np
import pytest

from onset.errors import OnsetError
from tests.audio.decoding import decode, strict_snr_db
from tests.gateway.running import read_a_long_turn
from tests.gateway.speech import FAULT, LONG, SHORT, direct, is_same_pcm
from tts_service.audio.types import Encoding

NDJSON = {"Accept": "application/x-ndjson"}
SSE = {"Accept": "text/event-stream"}


def synthesize(gateway, text=SHORT, headers=None, **config):
    return gateway.post("/v1/synthesize", json={"text": text, "config": config}, headers=headers)


async def test_audio_is_the_services_own(gateway, server):
    response = await synthesize(gateway, seed=1)
    assert (response.content_type, response.headers["Onset-Sample-Rate"]) == ("audio/pcm", "22050")
    assert is_same_pcm(await response.read(), direct(server, SHORT, seed=1).audio)


@pytest.mark.parametrize(
    ("name", "encoding", "content_type"),
    [
        ("AUDIO_ENCODING_WAV", Encoding.WAV, "audio/wav"),
        ("mulaw", Encoding.MULAW, "audio/pcmu"),
        ("ALAW", Encoding.ALAW, "audio/pcma"),
        ("ogg_opus", Encoding.OGG_OPUS, "audio/ogg"),
        ("mp3", Encoding.MP3, "audio/mpeg"),
        (7, Encoding.FLAC, "audio/flac"),
        ("aac", Encoding.AAC, "audio/aac"),
    ],
)
async def test_each_encoding_holds_the_same_speech(gateway, server, name, encoding, content_type):
    response = await synthesize(gateway, seed=1, encoding=name)
    assert response.content_type == content_type
    rate = int(response.headers["Onset-Sample-Rate"])
    pcm = direct(server, SHORT, seed=1, sample_rate_hz=rate).audio
    heard = decode(encoding, await response.read(), rate)
    assert strict_snr_db(np.frombuffer(pcm, "<i2") / 32_768, heard) > 12


@pytest.mark.parametrize(("accept", "prefix"), [(NDJSON, ""), (SSE, "data: ")])
async def test_events_carry_the_whole_turn(gateway, server, accept, prefix):
    response = await synthesize(gateway, headers=accept, seed=1)
    assert response.content_type == accept["Accept"]
    lines = filter(None, (await response.text()).split("\n"))
    started, segment, *chunks, finished = (json.loads(line[len(prefix) :]) for line in lines)

    expected = direct(server, SHORT, seed=1)
    assert started["started"]["encoding"] == "AUDIO_ENCODING_PCM_S16LE"
    assert (segment["segment"]["index"], segment["segment"]["text_start"]) == (0, 0)
    assert finished["finished"]["audio_ms"] == expected.summary.audio_ms
    audio = b"".join(base64.b64decode(chunk["audio"]["data"]) for chunk in chunks)
    assert is_same_pcm(audio, expected.audio)


@pytest.mark.parametrize(
    ("body", "status", "reason", "named"),
    [
        ("", 400, "BAD_FIELD", "JSON"),
        ('{"text": ', 400, "BAD_FIELD", "JSON"),
        (b"\xff\xfe\xfd", 400, "BAD_FIELD", "JSON"),
        ("[" * 100_000, 400, "BAD_FIELD", "JSON"),
        ('["Hi"]', 400, "BAD_FIELD", "JSON object"),
        ('{"text": "\\ud800"}', 400, "BAD_FIELD", "surrogate"),
        ('{"text": "Hi", "config": {"speed": NaN}}', 400, "BAD_FIELD", "speed"),
        ({}, 400, "BAD_FIELD", "text is empty"),
        ({"text": 5}, 400, "BAD_FIELD", "text must be a string"),
        ({"text": "Hi", "voice": "x"}, 400, "BAD_FIELD", "allowed: config, text"),
        ({"text": "Hi", "config": ""}, 400, "BAD_FIELD", "config must be an object"),
        ({"text": "Hi", "config": {"sped": 2}}, 400, "BAD_FIELD", "config.sped"),
        ({"text": "Hi", "config": {"speed": True}}, 400, "BAD_FIELD", "must be a number"),
        ({"text": "Hi", "config": {"speed": 10**400}}, 400, "BAD_FIELD", "large"),
        ({"text": "Hi", "config": {"speed": 9}}, 400, "BAD_FIELD", "0.25 to 4"),
        ({"text": "Hi", "config": {"seed": -1}}, 400, "BAD_FIELD", "seed"),
        ({"text": "Hi", "config": {"encoding": "ogg"}}, 400, "BAD_FIELD", "ogg_opus, mp3"),
        ({"text": "Hi", "config": {"encoding": 99}}, 400, "BAD_FIELD", "ogg_opus, mp3"),
        ({"text": "Hi", "config": {"pronunciations": [{}] * 1_001}}, 400, "OVER_LIMIT", "1,000"),
        ({"text": "Hi", "config": {"steps": 4}}, 400, "UNSUPPORTED_OPTION", "steps"),
        ({"text": "Hi", "config": {"voice": "x"}}, 404, "UNKNOWN_VOICE", "en_US-john-medium"),
        ({"text": "a" * 5_001}, 400, "OVER_LIMIT", "5,000"),
        ({"text": "a" * 2**20}, 400, "OVER_LIMIT", "1,048,576"),
    ],
    ids=lambda value: repr(value)[:50],
)
async def test_a_bad_request_is_told_why(gateway, body, status, reason, named):
    body = json.dumps(body) if isinstance(body, dict) else body
    data = io.BytesIO(body.encode() if isinstance(body, str) else body)
    response = await gateway.post("/v1/synthesize", data=data)
    error = (await response.json())["error"]
    assert (response.status, error["reason"]) == (status, reason)
    assert set(error) == {"code", "reason", "message"}
    assert named in error["message"]


async def test_a_body_that_cannot_be_decoded_is_a_bad_field(gateway):
    headers = {"Content-Encoding": "gzip"}
    response = await gateway.post("/v1/synthesize", json={"text": SHORT}, headers=headers)
    error = (await response.json())["error"]
    assert (response.status, error["reason"]) == (400, "BAD_FIELD")
    assert "Content-Encoding" in error["message"]


@pytest.mark.parametrize(
    ("method", "path", "status", "reason", "named", "allow"),
    [
        ("POST", "/v1/speak", 404, "UNKNOWN_ROUTE", "/v1/synthesize", None),
        ("POST", "/audio/speech", 404, "UNKNOWN_ROUTE", "/v1/audio/speech", None),
        ("GET", "/v1/synthesize", 405, "WRONG_METHOD", "allowed: POST", "POST"),
    ],
)
async def test_a_wrong_route_is_told_why(gateway, method, path, status, reason, named, allow):
    response = await gateway.request(method, path)
    error = (await response.json())["error"]
    assert (response.status, error["reason"]) == (status, reason)
    assert response.headers.get("Allow") == allow
    assert set(error) == {"code", "reason", "message"}
    assert named in error["message"]


async def test_a_failure_up_to_the_first_audio_is_a_status(gateway, tap):
    for code, reason, status in [
        ("UNAUTHENTICATED", "BAD_KEY", 401),
        ("PERMISSION_DENIED", "VOICE_FORBIDDEN", 403),
        ("DEADLINE_EXCEEDED", "IDLE", 408),
        ("ALREADY_EXISTS", "INDEX_REPEATED", 409),
        ("ABORTED", "INDEX_MISSING", 409),
        ("RESOURCE_EXHAUSTED", "OVERLOADED", 429),
        ("INTERNAL", "ENGINE_FAULT", 500),
        ("RESOURCE_EXHAUSTED", "FROM_A_NEWER_SERVICE", 429),
        ("UNIMPLEMENTED", "FROM_A_NEWER_SERVICE", 500),
    ]:
        tap.fail_before_audio = OnsetError(grpc.StatusCode[code], reason, "why")
        response = await synthesize(gateway, headers=NDJSON)
        assert response.status == status
        assert await response.json() == {
            "error": {"code": code, "reason": reason, "message": "why"}
        }


async def test_a_refusal_says_when_to_retry(gateway, tap):
    tap.fail_before_audio = OnsetError(grpc.StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED", "", 0.25)
    response = await synthesize(gateway)
    assert response.headers["Retry-After"] == "1"
    assert (await response.json())["error"]["retry_after_ms"] == 250


@pytest.mark.parametrize("accept", [None, NDJSON, SSE])
async def test_a_failure_after_audio_breaks_the_stream(gateway, tap, accept):
    tap.fail_after_audio = FAULT
    response = await synthesize(gateway, headers=accept)
    assert response.status == 200
    with pytest.raises(aiohttp.ClientPayloadError):
        await response.read()


async def raw_request(gateway, head, body):
    url = gateway._base_url
    reader, writer = await asyncio.open_connection(url.host, url.port)
    body = json.dumps(body)
    writer.write(f"{head}\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    try:
        return await reader.read()
    finally:
        writer.close()


async def test_an_event_stream_names_its_failure_before_it_breaks(gateway, tap):
    tap.fail_after_audio = FAULT
    head = "POST /v1/synthesize HTTP/1.1\r\nAccept: application/x-ndjson"
    received = await raw_request(gateway, head, {"text": SHORT})
    assert json.loads(received.split(b"\r\n")[-2])["error"]["reason"] == "ENGINE_FAULT"


async def test_without_chunks_a_failure_resets_the_connection(gateway, tap):
    tap.fail_after_audio = FAULT
    with pytest.raises(ConnectionResetError):
        await raw_request(gateway, "POST /v1/synthesize HTTP/1.0", {"text": SHORT})


async def test_a_slow_reader_slows_only_its_own_call_and_leaving_cancels_it(gateway, tap):
    response = await synthesize(gateway, LONG)
    (call,) = tap.calls
    await read_a_long_turn(gateway)
    assert 0 < call.audio_ms < 60_000

    response.close()
    await call.over.wait()
    assert not call.is_finished


async def test_a_reader_that_has_stopped_is_dropped(gateway, tap, limits, skip_time):
    response = await synthesize(gateway, LONG)
    while not tap.calls[0].over.is_set():
        skip_time(limits.silent_peer_s)
        await asyncio.sleep(0.01)
    assert not tap.calls[0].is_finished
    with pytest.raises(aiohttp.ClientPayloadError):
        await response.read()


async def test_keys_and_trace_context_are_forwarded_and_nothing_else(gateway, tap):
    forwarded = {
        "authorization": "Bearer key",
        "traceparent": f"00-{'a' * 32}-{'b' * 16}-01",
        "tracestate": "a=b",
        "onset-ordering-key": "reply-7",
    }
    await (await synthesize(gateway, headers={**forwarded, "Cookie": "a=b"})).read()
    metadata = tap.calls[0].metadata
    del metadata["user-agent"]
    assert metadata == forwarded


async def test_a_header_that_grpc_cannot_carry_is_refused(gateway):
    response = await synthesize(gateway, headers={"Authorization": "Bearer clé"})
    assert response.status == 400
    assert "authorization" in (await response.json())["error"]["message"]


async def test_voices_are_listed_with_defaults_written_out(gateway):
    voices = (await (await gateway.get("/v1/voices")).json())["voices"]
    assert voices[1]["name"] == "en_US-john-medium"
    assert (voices[1]["variants"], voices[1]["max_steps"]) == ([], 0)
