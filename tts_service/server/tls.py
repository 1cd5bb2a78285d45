"""Loads TLS certificates and keys, and checks them before a port is opened.

gRPC accepts bad files without an error and then fails every handshake, so `ssl` reads them first.
"""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import grpc

from onset import Tls
from tts_service.errors import SetupError


@dataclass(frozen=True, slots=True)
class ServerTls:
    """One certificate, in the forms that the HTTP and gRPC servers take."""

    http: ssl.SSLContext
    grpc: grpc.ServerCredentials


def load_server_tls(cert: Path, key: Path, client_ca: Path | None) -> ServerTls:
    """With `client_ca`, gRPC requires a client certificate. HTTP never does."""
    # Not `create_default_context`, which would write session keys to $SSLKEYLOGFILE.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _load_pair(context, cert, key)
    if client_ca:
        _check_ca(client_ca)
    credentials = grpc.ssl_server_credentials(
        [(key.read_bytes(), cert.read_bytes())],
        client_ca.read_bytes() if client_ca else None,
        require_client_auth=bool(client_ca),
    )
    return ServerTls(context, credentials)


def load_client_tls(ca: Path | None, cert: Path | None, key: Path | None, name: str | None) -> Tls:
    """Without `ca`, the public authorities are trusted."""
    if ca:
        _check_ca(ca)
    if cert and key:
        _load_pair(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), cert, key)
    return Tls(ca=ca, cert=cert, key=key, server_name=name)


def _check_ca(ca: Path) -> None:
    with _explaining(f"{ca} is not a CA certificate in PEM"):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca)


def _load_pair(context: ssl.SSLContext, cert: Path, key: Path) -> None:
    def refuse_to_ask() -> NoReturn:
        raise SetupError(f"{key} is encrypted; give a key without a passphrase")

    with _explaining(f"{cert} and {key} are not a certificate and its private key in PEM"):
        context.load_cert_chain(cert, key, refuse_to_ask)


@contextmanager
def _explaining(problem: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.reason if isinstance(error, ssl.SSLError) else error.strerror
        raise SetupError(f"{problem} ({cause})" if cause else problem) from error
