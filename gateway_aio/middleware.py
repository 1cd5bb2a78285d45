"""What every request passes on its way to a route, and how an error on it is answered."""

from collections.abc import Collection
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from gateway_aio import origins, tcp
from gateway_aio.errors import (
    error_json,
    error_response,
    overloaded,
    stopping,
    unknown_route,
    wrong_method,
)
from gateway_aio.lifecycle import LIFECYCLE
from gateway_aio.limits import LIMITS
from gateway_aio.protocols import openai
from gateway_aio.wire import quote
from onset.errors import OnsetError


def guard(app: web.Application, allowed: Collection[str], listens_on_loopback: bool) -> None:
    @web.middleware
    async def front_door(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            origin = request.headers.get("Origin")
            origins.check_origin(origin, request.host, listens_on_loopback, allowed)
            if origins.is_preflight(request):
                return origins.preflight_response(request)
            # Probes and metrics are answered however full the gateway is, and to the last.
            is_work = request.path.startswith("/v1/")
            return await (_take_on(request, handler) if is_work else handler(request))
        except OnsetError as error:
            return _answer(request, error)
        except web.HTTPNotFound:
            return _no_such_route(request)
        except web.HTTPMethodNotAllowed as refusal:
            return _no_such_method(request, refusal.allowed_methods)

    async def add_cors(request: web.Request, response: web.StreamResponse) -> None:
        origins.add_cors(request, response, allowed)

    app.middlewares.append(front_door)
    app.on_response_prepare.append(add_cors)


async def _take_on(request: web.Request, handler: Handler) -> web.StreamResponse:
    lifecycle, most = request.app[LIFECYCLE], request.app[LIMITS].connections
    if lifecycle.draining.is_set():
        return _turn_away(request, stopping())
    if lifecycle.connections > most:
        return _turn_away(
            request, overloaded(f"the gateway is at its limit of {most:,} connections")
        )
    with lifecycle.awaiting(cut_off=partial(_cut_off, request)):
        return await handler(request)


def _answer(request: web.Request, error: OnsetError) -> web.Response:
    is_openai = request.path.startswith(openai.ROUTE_PREFIXES)
    return error_response(error, (openai.openai_error_json if is_openai else error_json)(error))


def _no_such_route(request: web.Request) -> web.Response:
    paths = (resource.canonical for resource in request.app.router.resources())
    routes = ", ".join(path for path in paths if path.startswith("/v1/"))
    message = f"there is no route {quote(request.path)}; the API has {routes}"
    return _answer(request, unknown_route(message))


def _no_such_method(request: web.Request, methods: Collection[str]) -> web.Response:
    allowed = ", ".join(sorted(methods))
    message = f"{quote(request.path)} does not take {request.method}; allowed: {allowed}"
    response = _answer(request, wrong_method(message))
    response.headers["Allow"] = allowed
    return response


def _turn_away(request: web.Request, error: OnsetError) -> web.Response:
    response = _answer(request, error)
    response.force_close()  # So that the next try can reach another gateway.
    return response


def _cut_off(request: web.Request) -> None:
    if request.path != "/v1/stream":  # A socket has its own way to say goodbye.
        tcp.reset(request)
