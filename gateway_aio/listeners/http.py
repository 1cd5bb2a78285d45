"""`HttpProtocol`, which declares a wire format on the HTTP port, and the middleware around it.

Every request has its origin checked. Every route that a protocol declares, at whatever path, is
also subject to the connection limit and to draining, and has its errors in that protocol's format.
"""

import math
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeAlias

from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode

from gateway_aio import origins
from gateway_aio.backend.client import metadata_entry
from gateway_aio.errors import error_json, http_status, quote
from gateway_aio.listeners import sockets
from gateway_aio.session import Gateway, GatewaySession
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.transport.rpc import ORDERING_HEADER, Metadata

ErrorBody: TypeAlias = Callable[[OnsetError], dict[str, Any]]

_FORWARDED_HEADERS = ("traceparent", "tracestate", ORDERING_HEADER)


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    handler: Callable[[web.Request, GatewaySession], Awaitable[web.StreamResponse]]
    """An `OnsetError` that it raises is answered with the error's HTTP status."""
    transport: str = "http"
    """The label of its turns in spans and metrics."""
    only_if: Callable[[web.Request], bool] | None = None
    """For a path that another protocol owns: which of its requests this route takes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class HttpProtocol:
    """A wire format that is served on the HTTP port, over plain requests or WebSockets."""

    routes: Sequence[Route]
    credentials: Callable[[web.Request], str | None]
    """Finds the client's key in a request, and returns it as "Bearer KEY"."""
    error_body: ErrorBody
    """The JSON body of an error response."""
    namespaces: tuple[str, ...] = ()
    """Path prefixes under which even an unknown route gets this error format."""


def authorization_header(request: web.Request) -> str | None:
    """The standard `credentials`."""
    return request.headers.get("Authorization")


def make_application(
    gateway: Gateway,
    protocols: Sequence[HttpProtocol],
    allowed_origins: Collection[str],
    listens_on_loopback: bool,
) -> web.Application:
    """Mounts the protocols. Routes added later, such as probes, bypass the limit and draining."""
    app = web.Application(client_max_size=gateway.limits.body_bytes)
    owners: dict[web.AbstractResource, HttpProtocol] = {}
    borrowed: dict[tuple[str, str], tuple[Callable[[web.Request], bool], Handler, ErrorBody]] = {}
    for protocol in protocols:
        for route in protocol.routes:
            handler = _with_session(gateway, protocol, route)
            if route.only_if:
                borrowed[route.method, route.path] = route.only_if, handler, protocol.error_body
                continue
            for added in app.add_routes([web.route(route.method, route.path, handler)]):
                assert added.resource is not None
                owners[added.resource] = protocol

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        headers, error_body = {}, None
        if (other := borrowed.get((request.method, request.path))) and other[0](request):
            _, handler, error_body = other
        try:
            origin = request.headers.get("Origin")
            origins.check_origin(origin, request.host, listens_on_loopback, allowed_origins)
            if origins.is_preflight(request):
                return origins.preflight_response(request)
            return await handler(request)
        except OnsetError as raised:
            error = raised.with_traceback(None)  # Or it and this frame would form a cycle.
        except web.HTTPNotFound:
            paths = ", ".join(resource.canonical for resource in owners)
            message = f"there is no route {quote(request.path)}; the API has {paths}"
            error = OnsetError.of(Reason.UNKNOWN_ROUTE, message)
        except web.HTTPMethodNotAllowed as refusal:
            allowed = headers["Allow"] = ", ".join(sorted(refusal.allowed_methods))
            message = f"{quote(request.path)} does not take {request.method}; allowed: {allowed}"
            error = OnsetError.of(Reason.WRONG_METHOD, message)
        response = _error_response(error, error_body or await _error_format(request, owners))
        response.headers.update(headers)
        return response

    async def add_cors(request: web.Request, response: web.StreamResponse) -> None:
        origins.add_cors(request, response, allowed_origins)

    app.middlewares.append(middleware)
    app.on_response_prepare.append(add_cors)
    return app


def _with_session(gateway: Gateway, protocol: HttpProtocol, route: Route) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        def abort() -> None:
            sockets.reset(request.transport)

        session = GatewaySession(gateway, route.transport, _metadata(request, protocol), abort)
        with ExitStack() as stack:
            try:
                stack.enter_context(session.admitted())
            except OnsetError as error:
                refusal = _error_response(error, protocol.error_body)
                refusal.force_close()  # So that the next try can reach another gateway.
                return refusal
            return await route.handler(request, session)

    return handle


def _metadata(request: web.Request, protocol: HttpProtocol) -> Metadata:
    found = {name: request.headers.get(name) for name in _FORWARDED_HEADERS}
    found = {"authorization": protocol.credentials(request), **found}
    return [metadata_entry(name, value) for name, value in found.items() if value is not None]


async def _error_format(
    request: web.Request, owners: dict[web.AbstractResource, HttpProtocol]
) -> ErrorBody:
    """The format of the protocol that has this path, under any method. By default, Onset's."""
    for resource, protocol in owners.items():
        _, methods = await resource.resolve(request)
        if methods:
            return protocol.error_body
    claimants = (each for each in owners.values() if request.path.startswith(each.namespaces))
    return next((each.error_body for each in claimants), error_json)


def _error_response(error: OnsetError, error_body: ErrorBody) -> web.Response:
    response = web.json_response(error_body(error), status=http_status(error))
    if error.retry_after_s is not None:
        response.headers["Retry-After"] = str(math.ceil(error.retry_after_s))
    if error.code is StatusCode.UNAUTHENTICATED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
