"""Certificates that are renewed under running processes."""

import codecs
import ssl
from contextlib import contextmanager, suppress

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

import onset
from tests.engines.speaking import cache_for, model_path
from tests.server.operated import DONE, FAILED, Operated, toml
from tests.support.servers import running_gateway, running_server
from tests.support.waiting import eventually
from tts_service.server.tls import UNFIT_FOR_GRPC


class Authority:
    """A CA, and one certificate from it that serves both ends."""

    def __init__(self, folder, key_type):
        folder.mkdir()
        ca = trustme.CA(key_type=key_type)
        issued = ca.issue_cert("127.0.0.1", key_type=key_type)
        blobs = {
            "ca": ca.cert_pem,
            "cert": issued.cert_chain_pems[0],
            "key": issued.private_key_pem,
        }
        self.files = {name: blob.bytes() for name, blob in blobs.items()}
        self.install(folder)
        self.tls = onset.Tls(**{name: folder / name for name in blobs})

    def install(self, folder):
        for name, content in self.files.items():
            (folder / name).write_bytes(content)

    async def reaches(self, target):
        async with onset.AsyncClient(target, tls=self.tls, retries=0) as client:
            with suppress(onset.OnsetError):
                return bool(await client.voices())
        return False


@pytest.fixture
def old(tmp_path):
    return Authority(tmp_path / "old", trustme.KeyType.ECDSA)


@pytest.fixture
def new(tmp_path):
    return Authority(tmp_path / "new", trustme.KeyType.RSA)


def with_key(authority, key):
    """Gives the authority's certificate another key. Its signature no longer holds."""
    old = x509.load_pem_x509_certificate(authority.files["cert"])
    times = old.not_valid_before_utc, old.not_valid_after_utc
    builder = x509.CertificateBuilder(old.issuer, old.subject, key.public_key(), 1, *times)
    cert = builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    authority.files["cert"] = cert.public_bytes(Encoding.PEM)
    authority.files["key"] = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return authority


@contextmanager
def started(run, folder, authority, *arguments):
    """Both commands get the same config."""
    folder.mkdir()
    authority.install(folder)
    settings = {"tls_cert": "cert", "tls_key": "key", "client_ca": "ca", "backend_ca": "ca"}
    settings |= {"client_cert": "cert", "client_key": "key"}
    config = folder / "onset.toml"
    config.write_text(toml(**settings, voice=model_path("x_low"), cache_dir=cache_for("x_low")))
    with (folder / "log").open("w") as log, run(*arguments, "--config", config, stderr=log) as it:
        yield Operated(folder, it)


async def test_both_ports_serve_a_renewed_certificate_and_keep_their_connections(
    tmp_path, old, new
):
    with started(running_server, tmp_path / "serve", old) as operator:
        folder, ports = operator.folder, (operator.server.grpc, operator.server.http)
        async with onset.AsyncClient(ports[0], tls=old.tls, retries=0) as connected:
            assert await connected.voices()
            (folder / "cert").write_bytes(new.files["cert"])
            log = await operator.reload()
            assert FAILED in log
            assert "not a certificate and its private key" in log
            assert [await old.reaches(port) for port in ports] == [True, True]

            for name, content in new.files.items():  # As Notepad saves them.
                (folder / name).write_bytes(codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n"))
            assert DONE in await operator.reload()
            assert [await new.reaches(port) for port in ports] == [True, True]
            assert [await old.reaches(port) for port in ports] == [False, False]
            assert (await connected.synthesize("Hi.")).audio

        host, _, port = ports[1].removeprefix("https://").rpartition(":")
        assert ssl.get_server_certificate((host, int(port))).encode() == new.files["cert"]
        log = await operator.reload(voice=model_path("x_low"), cache_dir=cache_for("x_low"))
        assert "need a restart: tls-cert, tls-key, client-ca" in log
        assert [await new.reaches(port) for port in ports] == [True, True]


async def test_a_certificate_that_grpc_cannot_use_does_not_replace_one_it_can(tmp_path, old, new):
    with started(running_server, tmp_path / "serve", old) as operator:
        assert UNFIT_FOR_GRPC not in operator.log
        for key in ed25519.Ed25519PrivateKey.generate(), ec.generate_private_key(ec.SECP521R1()):
            with_key(new, key).install(operator.folder)
            assert f"changed nothing: {UNFIT_FOR_GRPC}" in await operator.reload()
            assert await old.reaches(operator.server.grpc)


async def test_a_certificate_that_only_http_can_use_starts_with_a_warning_and_renews(tmp_path, old):
    with_key(old, ed25519.Ed25519PrivateKey.generate())
    with started(running_server, tmp_path / "serve", old) as operator:
        assert UNFIT_FOR_GRPC in operator.log
        with_key(old, ed25519.Ed25519PrivateKey.generate()).install(operator.folder)
        assert DONE in await operator.reload()


async def test_a_gateway_renews_its_own_certificate_and_those_for_its_replicas(tmp_path, old, new):
    with (
        started(running_server, tmp_path / "serve", new) as replica,
        started(running_gateway, tmp_path / "gateway", old, replica.server.grpc) as gateway,
    ):
        assert not await old.reaches(gateway.server.http)
        new.install(gateway.folder)
        assert DONE in await gateway.reload()
        await eventually(lambda: new.reaches(gateway.server.http))
