"""Keeps other web pages from driving the gateway through a visitor's browser."""

import ipaddress
from urllib.parse import urlsplit

from grpc import StatusCode

from gateway_aio.wire import quote
from onset.errors import OnsetError


def check_origin(origin: str | None, host: str, listens_on_loopback: bool) -> None:
    """Browsers name the calling page in `Origin`; other clients send none, or the host's own."""
    if origin is None:
        return
    try:
        page = urlsplit(origin)
    except ValueError:
        raise _forbidden(origin) from None
    if page.netloc.lower() != host.lower():
        raise _forbidden(origin)
    # A page can point its own name at 127.0.0.1, and then the two do match (DNS rebinding).
    if listens_on_loopback and not is_loopback(page.hostname or ""):
        raise _forbidden(origin)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _forbidden(origin: str) -> OnsetError:
    message = f"pages at {quote(origin)} may not call this server; only its own pages may"
    return OnsetError(StatusCode.PERMISSION_DENIED, "ORIGIN_FORBIDDEN", message)
