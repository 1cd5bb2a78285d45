"""The aiohttp client and URL rules that the WebSocket and HTTP targets share."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
from yarl import URL

from onset.transport.security import web_context
from tts_service.tools.bench.targets.protocol import Endpoint, Failed


def web_client(endpoint: Endpoint) -> aiohttp.ClientSession:
    tls = endpoint.tls
    if tls and (tls.server_name or endpoint.scheme not in ("https", "wss")):
        raise Failed("TLS needs an https:// or wss:// URL that holds the certificate's name")
    # aiohttp's limit of 100 connections would quietly turn an open loop into a closed one.
    connector = aiohttp.TCPConnector(limit=0, ssl=web_context(tls) if tls else True)
    timeout = aiohttp.ClientTimeout(total=None)
    return aiohttp.ClientSession(connector=connector, headers=endpoint.headers, timeout=timeout)


def route(endpoint: Endpoint, name: str) -> URL:
    """A route's URL. The address may be the server's root, its `/v1`, or the route itself."""
    try:
        url = URL(endpoint.address)
    except ValueError as error:
        raise Failed(f"not a URL: {error}") from error
    path = url.path.rstrip("/") or "/v1"
    return url.with_path(f"{path}/{name}" if path.endswith("/v1") else path, keep_query=True)


@contextmanager
def network_errors_as_failures() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError) as error:
        raise Failed(str(error) or type(error).__name__) from error
