"""What every request passes on its way to a route, and how an error on it is answered."""

from collections.abc import Collection
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from gateway_aio import openai, origins, tcp
from gateway_aio.errors import error_json, error_response, overloaded, stopping
from gateway_aio.lifecycle import LIFECYCLE
from gateway_aio.limits import LIMITS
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
    as_json = openai.openai_error_json if request.path in openai.ROUTES else error_json
    return error_response(error, as_json(error))


def _turn_away(request: web.Request, error: OnsetError) -> web.Response:
    response = _answer(request, error)
    response.force_close()  # So that the next try can reach another gateway.
    return response


def _cut_off(request: web.Request) -> None:
    if request.path != "/v1/stream":  # A socket has its own way to say goodbye.
        tcp.reset(request)
