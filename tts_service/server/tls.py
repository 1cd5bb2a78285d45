"""The certificate of a command that listens. Its files are checked before a port is opened."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import click
import grpc

from tts_service.cli.options import file_option, grouped
from tts_service.errors import SetupError


@dataclass(frozen=True, slots=True)
class ServerTls:
    http: ssl.SSLContext
    grpc: grpc.ServerCredentials


def check_authority(ca: Path) -> None:
    with _explaining(f"{ca} is not a CA certificate in PEM"):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca)


def load_pair(context: ssl.SSLContext, cert: Path, key: Path) -> None:
    def refuse_to_ask() -> NoReturn:
        raise SetupError(f"{key} is encrypted; give a key without a passphrase")

    with _explaining(f"{cert} and {key} are not a certificate and its private key in PEM"):
        context.load_cert_chain(cert, key, refuse_to_ask)


@contextmanager
def _explaining(problem: str) -> Iterator[None]:
    """gRPC would take the same files without a word, and then fail every handshake."""
    try:
        yield
    except OSError as error:
        cause = error.reason if isinstance(error, ssl.SSLError) else error.strerror
        raise SetupError(f"{problem} ({cause})" if cause else problem) from error


def _service_tls(
    tls_cert: Path | None, tls_key: Path | None, client_ca: Path | None
) -> ServerTls | None:
    if not (tls_cert or tls_key or client_ca):
        return None
    if not (tls_cert and tls_key):
        raise click.UsageError("TLS needs both --tls-cert and --tls-key.")
    # Not `create_default_context`, which would write session keys to $SSLKEYLOGFILE.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_pair(context, tls_cert, tls_key)
    if client_ca:
        check_authority(client_ca)
    credentials = grpc.ssl_server_credentials(
        [(tls_key.read_bytes(), tls_cert.read_bytes())],
        client_ca.read_bytes() if client_ca else None,
        require_client_auth=bool(client_ca),
    )
    return ServerTls(context, credentials)


def _gateway_tls(tls_cert: Path | None, tls_key: Path | None) -> ServerTls | None:
    return _service_tls(tls_cert, tls_key, None)


_PAIR = (
    file_option("--tls-cert", "Serve only TLS, with this certificate chain in PEM."),
    file_option("--tls-key", "That certificate's private key."),
)
_CLIENT_CA = file_option("--client-ca", "gRPC callers must show a certificate from this CA.")

service_tls_options = grouped("tls", _service_tls, *_PAIR, _CLIENT_CA)
gateway_tls_options = grouped("tls", _gateway_tls, *_PAIR)
