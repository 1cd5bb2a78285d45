"""Flags for the commands that call a service: an API key, and TLS."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from onset import Client, Tls
from tts_service.cli.options import file_option, grouped, option
from tts_service.errors import SetupError
from tts_service.server.tls import load_client_tls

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
    """The TLS flags for calling `peer`. The command gets a `Tls` or None, as `PEER_tls`."""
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
    return grouped(f"{peer}_tls", partial(_tls, peer), *flags)


def open_client(server: str, api_key: str | None, tls: Tls | None, retries: int) -> Client:
    """A client for the address that `--server` gave."""
    try:
        return Client(server, api_key=api_key, tls=tls, retries=retries)
    except ValueError as error:
        raise SetupError(f"--server: {error}") from None


def _tls(
    peer: str, ca: str | None, name: str | None, client_cert: Path | None, client_key: Path | None
) -> Tls | None:
    if not (ca or name or client_cert or client_key):
        return None
    if bool(client_cert) != bool(client_key):
        raise click.UsageError("Mutual TLS needs both --client-cert and --client-key.")
    ca_file = Path(ca) if ca and ca != _PUBLIC else None
    return load_client_tls(peer, ca_file, client_cert, client_key, name)
