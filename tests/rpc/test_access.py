"""One `onset serve` with a key file, called by each of its keys."""

import asyncio
import json
import subprocess

import aiohttp
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

import onset
from gateway_aio.app import warn_if_open_to_all
from gateway_aio.backend.client import connect
from onset.v1 import tts_pb2 as pb
from tests.gateway.sockets import audio_of, send, until
from tests.support.calls import failure_of
from tests.support.servers import ONSET, running_server
from tests.support.waiting import eventually
from tts_service.engines.registry import DEFAULT_VOICE
from tts_service.rpc.access import Access
from tts_service.rpc.keys import ANYONE

FULL, NARROW, SINGLE, NEW = (f"{name}-0123456789abcdef" for name in ("a", "b", "c", "d"))
KEYS = f"""\
version = 1
[keys.full]
secret = "{FULL}"
[keys.narrow]
secret = "{NARROW}"
voices = ["elsewhere", "second"]
[keys.single]
secret = "{SINGLE}"
max_open_turns = 1
"""
PAGE = "https://app.example"
HELLO = {"text": "Hello."}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("access")


@pytest.fixture(scope="module")
def server(folder):
    (folder / "keys.toml").write_text(KEYS)
    flags = ["--voice", f"first={DEFAULT_VOICE}", "--voice", f"second={DEFAULT_VOICE}"]
    flags += ["--key-file", folder / "keys.toml", "--allow-origin", PAGE, "--log-format", "json"]
    with (folder / "log").open("w") as log, running_server(*flags, stderr=log) as running:
        yield running


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def say(stub, key, text="Hello.", **config):
    request = pb.SynthesizeRequest(text=text, config=config)
    return stub.Synthesize(request, metadata=tuple(bearer(key).items()))


async def token_for(http, key, **body):
    async with http.post("/v1/tokens", headers=bearer(key), json=body or None) as response:
        return (await response.json())["token"]


@pytest.mark.parametrize("header", [None, "Bearer", f"Basic {FULL}", FULL, f"Bearer {FULL[:-1]}"])
async def test_each_rpc_needs_a_key(stub, header):
    metadata = (("authorization", header),) if header else ()
    for call in (
        stub.Synthesize(pb.SynthesizeRequest(text="Hello."), metadata=metadata),
        stub.StreamSynthesize(metadata=metadata).read(),
        stub.ListVoices(pb.ListVoicesRequest(), metadata=metadata),
        stub.CreateToken(pb.CreateTokenRequest(), metadata=metadata),
    ):
        failure = await failure_of(call)
        assert (failure.code, failure.reason) == (StatusCode.UNAUTHENTICATED, "BAD_KEY")


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/v1/synthesize", HELLO),
        ("POST", "/v1/audio/speech", {"input": "Hello.", "voice": "alloy"}),
        ("POST", "/v1/tokens", None),
        ("GET", "/v1/voices", None),
        ("GET", "/v1/models", None),
    ],
)
async def test_each_route_needs_a_key(http, method, path, body):
    async with http.request(method, path, json=body) as response:
        assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert (await response.json())["error"]["reason"] == "BAD_KEY"
    headers = {"Authorization": f"bearer {FULL}"}
    async with http.request(method, path, json=body, headers=headers) as response:
        assert response.status == 200


async def test_probes_need_no_key(http, channel):
    for path in ("/healthz", "/readyz", "/"):
        assert (await http.get(path)).status == 200
    for name in ("", "liveness"):
        request = health_pb2.HealthCheckRequest(service=name)
        response = await health_pb2_grpc.HealthStub(channel).Check(request)
        assert response.status == response.SERVING


async def test_a_key_sees_and_uses_only_its_voices(server, stub):
    async with onset.AsyncClient(server.grpc, api_key=NARROW) as client:
        assert [voice.name for voice in await client.voices()] == ["second"]
    assert (await say(stub, NARROW)).info.voice == "second"
    loaded, absent, own = [
        await failure_of(say(stub, NARROW, voice=name)) for name in ("first", "third", "elsewhere")
    ]
    assert (loaded.code, loaded.reason) == (StatusCode.PERMISSION_DENIED, "VOICE_FORBIDDEN")
    assert absent.message == loaded.message.replace("first", "third")
    assert own.reason == "UNKNOWN_VOICE"
    assert "first" not in own.message


async def test_a_quota_counts_open_turns_and_those_of_tokens(server, stub, http):
    token = await token_for(http, SINGLE)
    async with onset.AsyncClient(server.grpc, api_key=token) as client:
        turn = client.stream("This goes on. " * 500, max_lead_ms=100)
        await anext(events := aiter(turn))
        failure = await failure_of(say(stub, SINGLE))
        assert (failure.code, failure.reason) == (StatusCode.RESOURCE_EXHAUSTED, "OVER_QUOTA")
        assert failure.retry_after_s
        assert (await say(stub, FULL)).audio
        await events.aclose()

    async def is_served():
        return await say(stub, SINGLE).code() == StatusCode.OK

    await eventually(is_served)


async def test_a_turn_may_arrive_just_before_the_cancel_that_makes_room_for_it():
    access = Access(max_open_turns=1)
    await access.enter(ANYONE)
    entering = asyncio.create_task(access.enter(ANYONE))
    await asyncio.sleep(0)
    assert not entering.done()
    access.leave(ANYONE)
    await entering


async def test_one_socket_fits_a_quota_of_one(http):
    async with http.ws_connect("/v1/stream", headers=bearer(SINGLE)) as socket:
        first = {"config": {"max_lead_ms": 100}, "text": "Hello there.", "end": True}
        await send(socket, first, {"text": "Hi.", "end": True})
        assert ["finished" in (await until(socket))[-1] for _ in range(2)] == [True, True]


async def test_cached_audio_and_ordering_keys_are_private(stub):
    turn = {"text": "The code is blue.", "voice": "second"}
    assert (await say(stub, FULL, ordering={"key": "reply"}, **turn)).summary.compute_ms
    assert (await say(stub, NARROW, ordering={"key": "reply"}, **turn)).summary.compute_ms
    assert not (await say(stub, NARROW, **turn)).summary.compute_ms
    assert (await failure_of(say(stub, FULL, ordering={"key": "reply"}))).reason == "INDEX_REPEATED"


async def test_a_token_opens_a_socket_but_makes_no_token(http):
    token = await token_for(http, NARROW, lifetime_s=60)
    async with http.ws_connect("/v1/stream", protocols=[token], origin=PAGE) as socket:
        assert socket.protocol == token
        await send(socket, {**HELLO, "end": True})
        messages = await until(socket)
    assert messages[0]["started"]["voice"] == "second"
    assert audio_of(messages)
    assert (await http.post("/v1/tokens", headers=bearer(token))).status == 401


@pytest.mark.parametrize("protocols", [(), ["onset-token.1.2.3"], [FULL]])
async def test_a_socket_without_a_sound_token_is_refused_at_the_handshake(http, protocols):
    with pytest.raises(aiohttp.WSServerHandshakeError) as error:
        await http.ws_connect("/v1/stream", protocols=protocols)
    assert error.value.status == 401


@pytest.mark.parametrize("body", [{"lifetime_s": 3601}, {"lifetime_s": -1}, {"ttl": 1}])
async def test_a_token_is_short_lived(http, body):
    assert (await http.post("/v1/tokens", headers=bearer(FULL), json=body)).status == 400


async def test_keys_come_and_go_without_a_restart_and_take_their_tokens(folder, http):
    async def status(key):
        return (await http.get("/v1/voices", headers=bearer(key))).status

    async def becomes(key, expected):
        return await status(key) == expected

    (folder / "keys.toml").write_text(f'{KEYS}[keys.new]\nsecret = "{NEW}"')
    await eventually(lambda: becomes(NEW, 200))
    token = await token_for(http, NEW)
    assert await status(token) == 200
    (folder / "keys.toml").write_text(KEYS)
    await eventually(lambda: becomes(NEW, 401))
    assert (await status(token), await status(FULL)) == (401, 200)


async def test_the_log_names_the_key_and_the_voice_but_holds_no_secret_or_text(folder, stub, http):
    assert (await http.get("/v1/voices", headers=bearer(FULL + "0" * 9_000))).status == 400
    await say(stub, NARROW, text="Zebra.")

    async def is_logged():
        lines = map(json.loads, (folder / "log").read_text().split("\n")[:-1])
        wanted = {"key": "narrow", "voice": "second", "characters": 6, "outcome": "finished"}
        return any(wanted.items() <= line.items() for line in lines)

    await eventually(is_logged)
    log = (folder / "log").read_text()
    assert not any(word in log for word in ("0123456789abcdef", "onset-token", "Zebra"))


async def test_an_allowed_page_gets_cors_and_no_other_does(http):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-sdk"}
    preflight = await http.options("/v1/synthesize", headers={"Origin": PAGE, **asking})
    assert preflight.status == 204
    assert preflight.headers["Access-Control-Allow-Headers"] == "x-sdk"
    spoken = await http.post("/v1/synthesize", json=HELLO, headers={"Origin": PAGE, **bearer(FULL)})
    assert "Onset-Sample-Rate" in spoken.headers["Access-Control-Expose-Headers"]
    refused = await http.post("/v1/synthesize", json=HELLO, headers={"Origin": PAGE})
    for response in (preflight, spoken, refused):
        assert response.headers["Access-Control-Allow-Origin"] == PAGE

    for other in ("http://app.example", f"{PAGE}.org", f"{PAGE}:8443", "null"):
        response = await http.options("/v1/synthesize", headers={"Origin": other, **asking})
        assert response.status == 403
        assert "Access-Control-Allow-Origin" not in response.headers


async def test_with_keys_a_wide_address_gets_no_warning(server, caplog):
    async with connect(server.grpc) as backend:
        await warn_if_open_to_all(backend, "0.0.0.0")
    assert not caplog.messages


async def test_a_command_takes_its_key_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("ONSET_API_KEY", NARROW)
    command = [ONSET, "voices", "--server", server.grpc]
    output = await asyncio.to_thread(subprocess.check_output, command, text=True)
    assert [line.split()[0] for line in output.splitlines()] == ["VOICE", "second"]
