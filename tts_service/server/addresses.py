"""The addresses that a server announces, and the error for one that it cannot bind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tts_service.errors import SetupError

LOOPBACK = "127.0.0.1"


def local_address(host: str, port: int) -> str:
    """The HOST:PORT at which this machine reaches its own server, given the host it bound."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@contextmanager
def explaining_bind_failure(host: str, port: int, flag: str) -> Iterator[None]:
    """Turns an OSError into a SetupError that names the cause and the flag to change."""
    try:
        yield
    except OSError as error:
        number = error.errno or 0
        cause = os.strerror(number) if number > 0 else error.strerror or error
        raise SetupError(
            f"cannot listen on {host} port {port}: {cause}; choose another {flag} or --host"
        ) from error
