"""The origin check, which decides what web pages may call the gateway, and CORS headers."""

import ipaddress
import re
from collections.abc import Collection
from urllib.parse import urlsplit

from aiohttp import web

from gateway_aio.errors import quote
from onset.errors import OnsetError
from onset.transport.reasons import Reason

ANY_ORIGIN = "*"

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://(?:[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?")
_PREFLIGHT_KEPT_S = 7_200


def parse_origin(written: str) -> str:
    """Returns an origin in the form that a browser sends. Raises ValueError."""
    origin = written.strip().lower().removesuffix("/")
    if origin != ANY_ORIGIN and not _ORIGIN.fullmatch(origin):
        raise ValueError(
            f"expected * or an origin such as https://app.example.com, without a path, "
            f"not {written!r}"
        )
    usual_port = {"http": ":80", "https": ":443"}.get(origin.partition(":")[0], "")
    return origin.removesuffix(usual_port)


def is_listed(origin: str, allowed: Collection[str]) -> bool:
    return ANY_ORIGIN in allowed or origin in allowed


def check_origin(
    origin: str | None, host: str, listens_on_loopback: bool, allowed: Collection[str]
) -> None:
    """Raises unless the origin is listed, the gateway's own, or absent (as outside browsers)."""
    if origin is None or is_listed(origin, allowed):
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


def is_preflight(request: web.Request) -> bool:
    return request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers


def preflight_response(request: web.Request) -> web.Response:
    # Any header will do: SDKs add their own, and the gateway forwards only those that it knows.
    headers = {
        "Access-Control-Allow-Methods": "GET, POST",
        "Access-Control-Allow-Headers": _ascii(request, "Access-Control-Request-Headers"),
        "Access-Control-Max-Age": str(_PREFLIGHT_KEPT_S),
    }
    return web.Response(status=204, headers=headers)


def add_cors(request: web.Request, response: web.StreamResponse, allowed: Collection[str]) -> None:
    if allowed:
        response.headers.add("Vary", "Origin")
    if (origin := _ascii(request, "Origin")) and is_listed(origin, allowed):
        response.headers["Access-Control-Allow-Origin"] = origin
        response.headers["Access-Control-Expose-Headers"] = "Onset-Sample-Rate, Retry-After"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _ascii(request: web.Request, header: str) -> str:
    """Returns a request header if it is safe to echo, and otherwise an empty string."""
    value = request.headers.get(header, "")
    return value if value.isascii() and value.isprintable() else ""


def _forbidden(origin: str) -> OnsetError:
    message = (
        f"pages at {quote(origin)} may not call this server; "
        "only its own pages may, and those that --allow-origin names"
    )
    return OnsetError.of(Reason.ORIGIN_FORBIDDEN, message)
