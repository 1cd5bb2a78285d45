"""Flags for the commands that call a service: an API key, and TLS."""

import ssl
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tts_service.cli.options import file_option, grouped, option

if TYPE_CHECKING:
    from onset import Tls

_PUBLIC = "public"


def _key(written: str) -> str:
    if not (written.isascii() and written.strip().isprintable()):
        raise click.BadParameter("a key is printable ASCII")
    return written


api_key_option = option(
    "--api-key",
    type=_key,
    metavar="KEY",
    help="For a server with keys. Prefer the variable, which `ps` does not show.",
)


def tls_options(peer: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Hands the command a `Tls` or None, as `server_tls` or `backend_tls`."""
    flags: list[Callable[[Any], Any]] = [
        option(
            f"--{peer}-ca",
            "ca",
            metavar="FILE",
            help=f"Use TLS, and trust this CA for the {peer}. '{_PUBLIC}' trusts the public ones.",
        ),
        option(
            f"--{peer}-name",
            "name",
            metavar="NAME",
            help=f"The name on the {peer}'s certificate, if its address has another.",
        ),
        file_option("--client-cert", f"The certificate to show a {peer} that wants mutual TLS."),
        file_option("--client-key", "That certificate's private key."),
    ]
    return grouped(f"{peer}_tls", _tls, *flags)


def _tls(
    ca: str | None, name: str | None, client_cert: Path | None, client_key: Path | None
) -> "Tls | None":
    if not (ca or name or client_cert or client_key):
        return None
    # These load gRPC, which is slow, and `onset voices` does not otherwise need.
    from onset import Tls
    from tts_service.server.tls import check_authority, load_pair

    authority = Path(ca) if ca and ca != _PUBLIC else None
    if authority:
        check_authority(authority)
    if client_cert and client_key:
        load_pair(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), client_cert, client_key)
    elif client_cert or client_key:
        raise click.UsageError("Mutual TLS needs both --client-cert and --client-key.")
    return Tls(ca=authority, cert=client_cert, key=client_key, server_name=name)
