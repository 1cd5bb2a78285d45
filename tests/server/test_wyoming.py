"""The Wyoming flags, on real `onset serve` and `onset gateway` processes."""

import socket

import pytest
from click.testing import CliRunner

from gateway_aio import GatewayLimits, Settings, TcpSettings, app
from tests.gateway.running import running
from tests.gateway.speech import LONG, SHORT
from tests.gateway.wyoming import connected, event
from tests.support.servers import running_gateway, running_server
from tests.support.waiting import wait_until
from tts_service.cli.main import onset
from tts_service.errors import SetupError
from tts_service.server.gateway import GatewayListeners, WyomingSettings

SECRET = "the-secret-of-the-house"


async def test_turns_use_the_operators_key_which_is_never_logged(tmp_path):
    (keys := tmp_path / "keys.toml").write_text(f'version = 1\n[keys.home]\nsecret = "{SECRET}"')
    log, variables = tmp_path / "log", {"ONSET_WYOMING_KEY": SECRET}
    flags = "--key-file", keys, "--wyoming-port", 0
    with log.open("a") as stderr, running_server(*flags, env=variables, stderr=stderr) as server:
        async with connected(server.wyoming) as client:
            client.send(event("synthesize", text=SHORT), event("synthesize", text=LONG))
            await client.until("audio-stop")
            await client.until("audio-chunk")
        await wait_until(lambda: "cancelled" in log.read_text())
        assert "home" in log.read_text()

        flags = "--wyoming-port", 0, "--wyoming-key", f"not-{SECRET}"
        with running_gateway(server.grpc, *flags, stderr=stderr) as gateway:
            async with connected(gateway.wyoming) as client:
                client.send(event("describe"))
                assert (await client.receive())["code"] == "BAD_KEY"
            await wait_until(lambda: "give --wyoming-key a valid key" in log.read_text())
    assert not any(word in log.read_text() for word in (SECRET, "Traceback", "no keys or TLS"))


async def test_listening_beyond_loopback_is_warned_of(server, caplog, monkeypatch):
    monkeypatch.setattr(app, "is_loopback", lambda host: False)  # No test opens a public port.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        settings = Settings(GatewayLimits(), tcp={"wyoming": TcpSettings(listener)})
        async with running(server.grpc, settings):
            await wait_until(lambda: "wyoming has no keys or TLS" in caplog.text)


async def test_a_busy_port_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        wyoming = WyomingSettings(taken.getsockname()[1], None, zeroconf=False)
        listeners = GatewayListeners("127.0.0.1", 0, Settings(GatewayLimits()), wyoming)
        with pytest.raises(SetupError, match="choose another --wyoming-port"):
            await listeners.open("127.0.0.1:0", None).__aenter__()


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--wyoming-zeroconf"], "need --wyoming-port"),
        (["--wyoming-port", "0", "--wyoming-key", "clé"], "printable ASCII"),
    ],
)
def test_a_mistake_in_the_flags_is_explained(flags, named):
    result = CliRunner().invoke(onset, ["serve", *flags])
    assert result.exit_code == 2
    assert named in result.output
