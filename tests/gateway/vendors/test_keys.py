"""Each place where vendors' clients put a key, against a server that has keys and exports spans."""

import asyncio

import aiohttp
import pytest

from tests.gateway.running import running
from tests.gateway.sockets import receive, send
from tests.gateway.speech import SHORT
from tests.gateway.vendors.talk import CARTESIA_ID, ELEVENLABS_ID, SPEECH, generation, until
from tests.support.servers import running_server
from tests.support.waiting import wait_until
from tests.telemetry import tiers
from tests.telemetry.otlp_receiver import receiving
from tts_service.engines.registry import DEFAULT_VOICE

KEY, WRONG = "sesame-0123456789abcdef", "sesame-fedcba9876543210"
PLACES = [
    ("/tts/bytes", "headers", "X-API-Key", ""),
    ("/tts/bytes", "headers", "Authorization", "Bearer "),
    ("/tts/bytes", "params", "api_key", ""),
    ("/tts/sse", "params", "access_token", ""),
    (SPEECH, "headers", "xi-api-key", ""),
    (SPEECH, "params", "authorization", "Bearer "),
    (SPEECH, "params", "xi_api_key", ""),
]


@pytest.fixture(scope="module")
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("keys") / "log"


@pytest.fixture(scope="module")
def server(receiver, log):
    (keys := log.with_name("keys")).write_text(f'version = 1\n[keys.app]\nsecret = "{KEY}"')
    overrides = [f"--voice={name}={DEFAULT_VOICE}" for name in (CARTESIA_ID, ELEVENLABS_ID)]
    flags = "--key-file", keys, "--voice", DEFAULT_VOICE, *overrides
    with (
        log.open("w") as stderr,
        running_server(*flags, env=tiers.exporting_to(receiver.grpc), stderr=stderr) as server,
    ):
        yield server


async def test_a_key_works_in_each_place_and_reaches_no_log_span_or_metric(http, receiver, log):
    body, seen = generation(SHORT) | {"text": SHORT}, []
    for path, where, name, prefix in PLACES:
        for key, status in (KEY, 200), (WRONG, 401), (f"{WRONG}é", 400):
            response = await http.post(path, json=body, **{where: {name: prefix + key}})
            seen.append(await response.read())
            assert response.status == status
    for path in "/tts/unknown", "/tts/websocket", f"{SPEECH}/stream-input":
        seen.append(await (await http.get(path, params={"api_key": KEY})).read())
    trace_id, traceparent = tiers.new_traceparent()
    opening = http.ws_connect(f"/tts/websocket?api_key={KEY}", headers={"traceparent": traceparent})
    async with opening as socket:
        await send(socket, body)
        await until(socket, type="done")

    await asyncio.to_thread(receiver.trace, trace_id, "gateway.turn")
    seen += (
        log.read_bytes(),
        receiver.everything,
        await (await http.get("/metrics")).read(),
    )
    assert b"cartesia" in seen[-2]
    assert not any(b"sesame" in each for each in seen)


@pytest.mark.parametrize("path", ["/tts/websocket", f"{SPEECH}/multi-stream-input"])
async def test_a_wrong_key_is_refused_at_the_handshake(http, path):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        await http.ws_connect(path, headers={"X-API-Key": WRONG, "xi-api-key": WRONG})


@pytest.mark.parametrize("route", ["stream-input", "multi-stream-input"])
@pytest.mark.parametrize("key", [KEY, WRONG, None])
async def test_a_key_may_come_in_the_first_message(http, route, key):
    async with http.ws_connect(f"/v1/text-to-speech/{ELEVENLABS_ID}/{route}") as socket:
        await send(socket, {"text": SHORT, "flush": True, "xi_api_key": key})
        if key == KEY:
            assert (await receive(socket))["audio"]
        else:
            assert [reply.json()["error"] async for reply in socket] == ["bad_key"]
            assert socket.close_code == 1008


async def test_a_socket_that_never_gives_a_key_is_dropped(server, skip_time):
    async with running(server.grpc) as http, http.ws_connect(f"{SPEECH}/stream-input") as socket:
        skip_time(21)
        assert (await socket.receive()).type is not aiohttp.WSMsgType.TEXT
        assert socket.close_code == 1006


async def test_an_access_token_stands_in_for_the_key(http):
    made = await http.post("/access-token", json={"expires_in": 600}, headers={"X-API-Key": KEY})
    query = {"access_token": (await made.json())["token"]}
    assert (await http.post("/tts/bytes", json=generation(SHORT), params=query)).status == 200


@pytest.mark.parametrize("voice_id", [CARTESIA_ID, ELEVENLABS_ID])
async def test_the_operator_overrides_a_stand_in_by_loading_a_voice_under_its_id(
    http, log, voice_id
):
    body = generation(SHORT, voice=voice_id)
    await (await http.post("/tts/bytes", json=body, headers={"X-API-Key": KEY})).read()
    await wait_until(lambda: f"voice={voice_id}" in log.read_text())
