"""The WebRTC flags, on a real `onset gateway` process."""

import socket

import aiohttp
import pytest
from click.testing import CliRunner

from benchmarks.webrtc_client import connected
from tests.gateway.sockets import send
from tests.gateway.speech import SHORT
from tests.gateway.webrtc import heard, on_loopback, sounding, until  # noqa: F401
from tests.support.servers import running_gateway
from tts_service.cli.main import onset


async def test_the_operator_chooses_the_port_its_address_and_the_ice_servers(server):
    with socket.socket(type=socket.SOCK_DGRAM) as reserved:
        reserved.bind(("127.0.0.2", 0))
        port = reserved.getsockname()[1]
    flags = "--webrtc-host", "127.0.0.2", "--webrtc-port", port
    variables = {
        "ONSET_WEBRTC_ADDRESS": "127.0.0.3,127.0.0.2",
        "ONSET_ICE_SERVER": "stun:127.0.0.1:9,turn:me:pw@127.0.0.1:9",
    }
    with running_gateway(server.grpc, *flags, env=variables) as gateway:
        async with aiohttp.ClientSession(gateway.http) as http, connected(http) as client:
            assert (await (await http.get("/v1/webrtc")).json())["ice_servers"] == [
                {"urls": "stun:127.0.0.1:9"},
                {"urls": "turn:127.0.0.1:9", "username": "me", "credential": "pw"},
            ]
            candidates = client.connection.sctp.transport.transport.getRemoteCandidates()
            assert {(each.ip, each.port) for each in candidates} == {
                ("127.0.0.3", port),
                ("127.0.0.2", port),
            }
            await send(client, {"text": SHORT, "end": True})
            await heard(client, await until(client))
            assert len(sounding(client.packets)) > 25
    assert gateway.process.returncode == 0


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--webrtc-address", "tts.example.com"), ("--ice-server", "turn:me:sesame@")],
)
def test_a_mistake_names_its_flag_and_no_password(flag, value):
    result = CliRunner().invoke(onset, ["gateway", "--backend", "127.0.0.1:9", flag, value])
    assert (result.exit_code, flag in result.output, "sesame" in result.output) == (2, True, False)
