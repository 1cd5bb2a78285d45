"""API keys and TLS for the client's connections."""

import codecs
import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import grpc

from onset.transport.rpc import Metadata, channel_options

File: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Tls:
    """TLS settings. `Tls()` suits a server with a public certificate. Files are in PEM.

    Attributes:
        ca: Trust this CA rather than the public ones.
        cert: For mutual TLS, the caller's own certificate.
        key: That certificate's private key.
        server_name: For gRPC, the name on the server's certificate if it is not in the address.
    """

    ca: File | None = None
    cert: File | None = None
    key: File | None = None
    server_name: str | None = None

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise ValueError("mutual TLS needs both cert and key")


def key_metadata(api_key: str | None) -> Metadata:
    if not (api_key := (api_key or "").strip()):  # One that was read from a file ends in a newline.
        return ()
    if not (api_key.isascii() and api_key.isprintable()):
        raise ValueError("an API key is printable ASCII")
    return (("authorization", f"Bearer {api_key}"),)


def open_channel(api: Any, target: str, tls: Tls | None, *extra: tuple[str, int | str]) -> Any:
    """Opens a channel with Onset's options. `api` is `grpc` or `grpc.aio`."""
    options = dict([*channel_options(target), *extra])
    if tls is None:
        return api.insecure_channel(target, [*options.items()])
    if tls.server_name:
        options["grpc.default_authority"] = tls.server_name
    files = (_read_pem(file) if file else None for file in (tls.ca, tls.key, tls.cert))
    return api.secure_channel(target, grpc.ssl_channel_credentials(*files), [*options.items()])


def _read_pem(file: File) -> bytes:
    return Path(file).read_bytes().removeprefix(codecs.BOM_UTF8)


def refuse_for_own_channel(tls: Tls | None) -> None:
    if tls:
        raise ValueError("tls goes with an address; a channel of your own brings its own")


def web_context(tls: Tls) -> ssl.SSLContext:
    if tls.server_name:
        raise ValueError("a server name is for gRPC; a URL must hold the certificate's name")
    context = ssl.create_default_context(cafile=tls.ca)
    if tls.cert:
        context.load_cert_chain(tls.cert, tls.key)
    return context
