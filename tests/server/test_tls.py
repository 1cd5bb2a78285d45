"""Real certificates: one CA for servers, and another for the callers that may come in."""

import codecs
import ssl
import subprocess
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
import trustme
from click.testing import CliRunner

import onset
from tests.gateway.sockets import send, until
from tests.support.servers import ONSET, running_gateway, running_server
from tts_service.cli.main import onset as command
from tts_service.tools.bench.runner import warm_up
from tts_service.tools.bench.targets import Endpoint, connect

KEY = "0123456789abcdef"
NAME = "speech.test"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    servers, callers = trustme.CA(), trustme.CA()
    blobs = {"ca": servers.cert_pem, "client_ca": callers.cert_pem}
    for name, issued in {
        "server": servers.issue_cert("127.0.0.1", NAME),
        "caller": callers.issue_cert("caller.test"),
    }.items():
        blobs |= {f"{name}_cert": issued.cert_chain_pems[0], f"{name}_key": issued.private_key_pem}
    folder = tmp_path_factory.mktemp("tls")
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    (folder / "keys").write_text(f'version = 1\n[keys.app]\nsecret = "{KEY}"')
    return SimpleNamespace(**{path.name: str(path) for path in folder.iterdir()})


@pytest.fixture(scope="module")
def server(files):
    flags = "--tls-cert", files.server_cert, "--tls-key", files.server_key
    with running_server(
        *flags, "--client-ca", files.client_ca, "--key-file", files.keys
    ) as running:
        yield running


@pytest.fixture
def mutual(files):
    return onset.Tls(ca=files.ca, cert=files.caller_cert, key=files.caller_key)


def caller_flags(files, peer):
    pair = "--client-cert", files.caller_cert, "--client-key", files.caller_key
    return f"--{peer}-ca", files.ca, f"--{peer}-name", NAME, *pair


@pytest.mark.parametrize("port", ["grpc", "http"])
async def test_both_clients_speak_on_both_ports(server, mutual, port):
    target = getattr(server, port)
    async with onset.AsyncClient(target, api_key=KEY + "\n", tls=mutual) as client:
        assert await client.voices()
        assert (await client.synthesize("Hi.")).audio
    with onset.Client(target, api_key=KEY, tls=mutual) as client:
        assert client.voices()
        assert client.synthesize("Hi.").audio
        assert isinstance([*client.stream("Hi.")][-1], onset.Finished)


@pytest.mark.parametrize("port", ["grpc", "http"])
def test_a_certificate_does_not_stand_in_for_a_key(server, mutual, port):
    client = onset.Client(getattr(server, port), tls=mutual)
    with client, pytest.raises(onset.OnsetError) as error:
        client.synthesize("Hi.")
    assert error.value.reason == "BAD_KEY"


@pytest.mark.parametrize("port", ["grpc", "http"])
def test_a_client_takes_files_as_windows_saves_them(server, mutual, port, tmp_path):
    saved = {name: tmp_path / name for name in ("ca", "cert", "key")}
    for name, path in saved.items():
        content = Path(getattr(mutual, name)).read_bytes()
        path.write_bytes(codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n"))
    with onset.Client(getattr(server, port), api_key=KEY, tls=onset.Tls(**saved)) as client:
        assert client.voices()


def test_no_handshake_without_trust_on_both_sides(server, files):
    caller = {"cert": files.caller_cert, "key": files.caller_key}
    for target, tls in [
        (server.grpc, None),
        (server.grpc, onset.Tls(ca=files.ca)),
        (server.grpc, onset.Tls(ca=files.ca, cert=files.server_cert, key=files.server_key)),
        (server.grpc, onset.Tls(ca=files.client_ca, **caller)),
        (server.grpc, onset.Tls(ca=files.ca, server_name="other.test", **caller)),
        (server.http, None),
        (server.http.replace("https:", "http:"), None),
    ]:
        client = onset.Client(target, api_key=KEY, tls=tls, retries=0)
        with client, pytest.raises(onset.OnsetError, match="no connection"):
            client.voices()


async def test_a_gateway_reaches_the_service_by_mutual_tls(server, files):
    flags = "--tls-cert", files.server_cert, "--tls-key", files.server_key
    trust = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=files.ca))
    with running_gateway(server.grpc, *flags, *caller_flags(files, "backend")) as gateway:
        async with (
            aiohttp.ClientSession(gateway.http, connector=trust) as http,
            http.ws_connect("/v1/stream", headers={"Authorization": f"Bearer {KEY}"}) as socket,
        ):
            await send(socket, {"text": "Hi.", "end": True})
            assert "finished" in (await until(socket))[-1]


def test_say(server, files):
    flags = "--server", server.grpc, "--api-key", KEY, *caller_flags(files, "server")
    assert subprocess.check_output([ONSET, "say", "Hi.", *flags]).startswith(b"RIFF")


@pytest.mark.parametrize("scheme", ["grpcs", "wss", "https"])
async def test_the_load_generator(server, mutual, scheme):
    address = server.grpc if scheme == "grpcs" else server.http.removeprefix("https://")
    async with connect(Endpoint(f"{scheme}://{address}", key=KEY, tls=mutual)) as target:
        assert await warm_up(target, iter(lambda: "Hi.", None))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("serve --tls-cert {server_cert}", "needs both"),
        ("serve --client-ca {ca}", "needs both"),
        ("serve --tls-cert {server_cert} --tls-key {caller_key}", "KEY_VALUES_MISMATCH"),
        ("serve --tls-cert {keys} --tls-key {server_key}", "not a certificate and its"),
        ("serve --tls-cert {server_cert} --tls-key {server_key} --client-ca {keys}", "not a CA"),
        ("voices --server 127.0.0.1:1 --server-ca {ca}.missing", "No such file"),
        ("voices --server 127.0.0.1:1 --client-cert {caller_cert}", "needs both"),
        ("voices --server http://127.0.0.1:1 --server-ca public", "needs an https:// URL"),
    ],
)
def test_a_wrong_file_is_explained(files, arguments, named):
    result = CliRunner().invoke(command, [each.format(**vars(files)) for each in arguments.split()])
    assert result.exit_code
    assert named in result.stderr.splitlines()[-1]
