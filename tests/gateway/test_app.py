import asyncio
import re
import socket
import subprocess

import aiohttp
import grpc
import pytest
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from gateway_aio import GatewayLimits, Settings
from gateway_aio.origins import check_origin
from onset.errors import OnsetError
from tests.gateway.running import running
from tests.gateway.sockets import kind, send, until
from tests.gateway.speech import SHORT
from tests.support.docs import ROOT
from tests.support.servers import ONSET


async def test_readiness_follows_a_service_that_starts_later():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        backend = f"127.0.0.1:{reserved.getsockname()[1]}"
    async with running(backend) as gateway:
        assert (await gateway.get("/healthz")).status == 200
        for response in (
            await gateway.get("/readyz"),
            await gateway.get("/v1/voices"),
            await gateway.post("/v1/synthesize", json={"text": SHORT}),
        ):
            assert (response.status, (await response.json())["error"]["reason"]) == (
                503,
                "NOT_READY",
            )

        service, checks = grpc.aio.server(), health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(checks, service)
        await checks.set("onset.v1.TextToSpeechService", health_pb2.HealthCheckResponse.SERVING)
        service.add_insecure_port(backend)
        await service.start()
        while (await gateway.get("/readyz")).status != 200:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await checks.enter_graceful_shutdown()
        assert (await gateway.get("/readyz")).status == 503
        await service.stop(None)


async def test_the_address_of_an_unreachable_service_goes_only_to_the_log(caplog):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        backend = f"127.0.0.1:{reserved.getsockname()[1]}"
        async with running(backend) as gateway, gateway.ws_connect("/v1/stream") as stream:
            await send(stream, {"text": SHORT, "end": True})
            answers = [
                (await until(stream))[-1],
                await (await gateway.get("/readyz")).json(),
                await (await gateway.get("/v1/voices")).json(),
                await (await gateway.post("/v1/synthesize", json={"text": SHORT})).json(),
            ]
    assert {answer["error"]["message"] for answer in answers} == {
        "no connection to the speech service; see the gateway's log"
    }
    assert backend in caplog.text


async def test_every_forwarded_header_may_be_at_its_longest(http):
    names = "Authorization", "traceparent", "tracestate", "onset-ordering-key"
    headers = dict.fromkeys(names, "x" * 4_096)
    assert (await http.get("/v1/voices", headers=headers)).status == 200
    assert (await http.post("/v1/synthesize", json={"text": SHORT}, headers=headers)).status == 200
    response = await http.get("/v1/voices", headers={"tracestate": "x" * 4_097})
    assert (await response.json())["error"]["reason"] == "OVER_LIMIT"


async def test_the_command_serves_until_stopped_and_closes_its_sockets(server):
    command = [ONSET, "gateway", "--backend", server.grpc, "--http-port", "0"]
    process = await asyncio.create_subprocess_exec(*command, stdout=-1, stderr=-1)
    try:
        url = re.search(r"http://\S+", (await process.stdout.readline()).decode())[0]
        async with aiohttp.ClientSession(url) as http, http.ws_connect("/v1/stream") as stream:
            await send(stream, {"text": SHORT, "end": True})
            assert kind((await until(stream))[-1]) == "finished"
            process.terminate()
            assert (await stream.receive()).data == aiohttp.WSCloseCode.GOING_AWAY
        assert (await process.wait(), await process.stderr.read()) == (0, b"")
    finally:
        if process.returncode is None:
            process.kill()


def test_the_command_explains_a_mistake(server):
    busy_port = server.http.rpartition(":")[2]
    for flags, named in [
        (["--backend", server.grpc, "--http-port", busy_port], "choose another --http-port"),
        (["--backend", server.http], "expected a gRPC address"),
    ]:
        result = subprocess.run([ONSET, "gateway", *flags], capture_output=True, text=True)
        assert result.returncode != 0
        assert named in result.stderr.splitlines()[-1]


async def test_another_page_cannot_drive_the_gateway(gateway, tap):
    origin = {"Origin": "https://example.com"}
    for route in ("/v1/synthesize", "/v1/audio/speech"):
        response = await gateway.post(route, json={"text": SHORT}, headers=origin)
        assert (await response.json())["error"]["reason"] == "ORIGIN_FORBIDDEN"
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await gateway.ws_connect("/v1/stream", headers=origin)
    assert tap.calls == []


@pytest.mark.parametrize(
    ("origin", "host", "on_loopback"),
    [
        (None, "tts.example.com", True),
        ("http://127.0.0.1:8080", "127.0.0.1:8080", True),
        ("http://localhost:8080", "LOCALHOST:8080", True),
        ("http://[::1]:8080", "[::1]:8080", True),
        ("https://tts.example.com", "tts.example.com", False),
    ],
)
def test_origins_that_are_let_in(origin, host, on_loopback):
    assert check_origin(origin, host, on_loopback, allowed=()) is None


@pytest.mark.parametrize(
    ("origin", "host", "on_loopback"),
    [
        ("null", "localhost:8080", True),
        ("http://[", "localhost:8080", True),
        ("http://localhost:3000", "localhost:8080", True),
        ("http://rebound.example.com:8080", "rebound.example.com:8080", True),
        ("https://example.com", "tts.example.com", False),
    ],
)
def test_origins_that_are_refused(origin, host, on_loopback):
    with pytest.raises(OnsetError, match="may not call"):
        check_origin(origin, host, on_loopback, allowed=())


async def test_plain_http_at_the_socket_is_pointed_elsewhere(gateway):
    response = await gateway.get("/v1/stream")
    assert response.status == 400
    assert "/v1/synthesize" in (await response.json())["error"]["message"]


async def test_the_playground_may_load_only_its_own_files(gateway):
    page = await gateway.get("/")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    files = re.findall(r'(?:src|href)="([^"]+)"', await page.text())
    assert {(await gateway.get("/" + file)).status for file in files} == {200}
    assert (await gateway.get("/playground/..%2Fapp.py")).status == 404


async def test_only_an_allowed_origin_may_import_the_browser_client(server):
    allowed = "https://app.example.com"
    async with running(server.grpc, Settings(GatewayLimits(), frozenset([allowed]))) as gateway:
        module = await gateway.get("/onset.js", headers={"Origin": allowed})
        assert module.headers["Access-Control-Allow-Origin"] == allowed
        assert module.content_type.endswith("/javascript")
        assert await module.read() == (ROOT / "clients/browser/onset.js").read_bytes()
        refused = await gateway.get("/onset.js", headers={"Origin": "https://example.com"})
        assert refused.status == 403
