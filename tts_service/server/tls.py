"""Loads TLS certificates and keys, and checks them before a port is opened.

gRPC accepts bad files without an error and then fails every handshake, so `ssl` reads them first.
"""

import asyncio
import codecs
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import grpc

from onset import Tls
from tts_service.errors import SetupError
from tts_service.server.addresses import LOOPBACK

UNFIT_FOR_GRPC = "gRPC cannot use this kind of certificate; give one with an RSA or P-256 key"


class ServerTls:
    """A certificate that can be renewed, in the forms that the HTTP and gRPC servers take."""

    def __init__(self, cert: Path, key: Path, client_ca: Path | None) -> None:
        """With `client_ca`, gRPC requires a client certificate. HTTP never does."""
        # Not `create_default_context`, which would write session keys to $SSLKEYLOGFILE.
        self.http = self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with _given_as("--tls-cert", "--tls-key"):
            _load_pair(self.http, cert, key)
        if client_ca:
            with _given_as("--client-ca"):
                _check_ca(client_ca)
        self._is_mutual = bool(client_ca)
        self._for_grpc = grpc.ssl_server_certificate_configuration(
            [(_read_pem(key), _read_pem(cert))], _read_pem(client_ca) if client_ca else None
        )

    async def check_renewal(self, new: "ServerTls") -> None:
        """Raises SetupError if the other's certificate would put a gRPC port out of service."""
        if not await new.works_with_grpc() and await self.works_with_grpc():
            raise SetupError(UNFIT_FOR_GRPC)

    def renew(self, new: "ServerTls") -> None:
        """Shows new connections the other's certificate. Open ones are left alone."""
        self._context, self._for_grpc = new._context, new._for_grpc
        # Loading into the same context would keep an old certificate with another type of key.
        self.http.sni_callback = self._choose_context

    def grpc_credentials(self) -> grpc.ServerCredentials:
        """For one port."""
        in_use = self._for_grpc

        def if_renewed() -> grpc.ServerCertificateConfiguration | None:
            nonlocal in_use
            before, in_use = in_use, self._for_grpc
            return None if in_use is before else in_use

        # None keeps the certificate in use, which gRPC's type stubs leave out.
        return grpc.dynamic_ssl_server_credentials(in_use, if_renewed, self._is_mutual)  # type: ignore[arg-type]

    async def works_with_grpc(self) -> bool:
        """Tries a handshake, since gRPC takes fewer kinds of key than `ssl`, and does not say."""
        client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        client.check_hostname, client.verify_mode = False, ssl.CERT_NONE
        client.set_alpn_protocols(["h2"])
        server = grpc.aio.server()
        try:
            credentials = grpc.dynamic_ssl_server_credentials(
                self._for_grpc, lambda: self._for_grpc
            )
            port = server.add_secure_port(f"{LOOPBACK}:0", credentials)
            await server.start()
            _, writer = await asyncio.open_connection(LOOPBACK, port, ssl=client)
            writer.transport.abort()
        except (OSError, RuntimeError):
            return False
        finally:
            await server.stop(None)
        return True

    def _choose_context(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        """OpenSSL calls this in every handshake, with or without a server name."""
        connection.context = self._context


def load_client_tls(
    peer: str, ca: Path | None, cert: Path | None, key: Path | None, name: str | None
) -> Tls:
    """For calling `peer`, as the flags name it. Without `ca`, the public ones are trusted."""
    if ca:
        with _given_as(f"--{peer}-ca"):
            _check_ca(ca)
    if cert and key:
        with _given_as("--client-cert", "--client-key"):
            _load_pair(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), cert, key)
    return Tls(ca=ca, cert=cert, key=key, server_name=name)


def _read_pem(path: Path) -> bytes:
    """Without a byte order mark, which `ssl` skips and gRPC does not."""
    with _explaining(f"{path} cannot be read"):
        content = path.read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SetupError(f"{path} is saved as UTF-16; save it as UTF-8")
    return content.removeprefix(codecs.BOM_UTF8)


def _check_ca(ca: Path) -> None:
    _read_pem(ca)
    with _explaining(f"{ca} is not a CA certificate in PEM"):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca)


def _load_pair(context: ssl.SSLContext, cert: Path, key: Path) -> None:
    def refuse_to_ask() -> NoReturn:
        raise SetupError(f"{key} is encrypted; give a key without a passphrase")

    for path in cert, key:
        _read_pem(path)
    with _explaining(f"{cert} and {key} are not a certificate and its private key in PEM"):
        context.load_cert_chain(cert, key, refuse_to_ask)


@contextmanager
def _given_as(*flags: str) -> Iterator[None]:
    """By this note, an error about a config file's value names its key."""
    try:
        yield
    except SetupError as error:
        error.add_note(f"It was given as {' and '.join(flags)}.")
        raise


@contextmanager
def _explaining(problem: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.reason if isinstance(error, ssl.SSLError) else error.strerror
        raise SetupError(f"{problem} ({cause})" if cause else problem) from error
