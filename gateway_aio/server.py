"""The routes, and the server that holds them."""

import resource
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from gateway_aio import limits, openai, telemetry, wire
from gateway_aio.backend import BACKEND, Backend, connect, forwarded_metadata
from gateway_aio.errors import error_json, error_response
from gateway_aio.origins import check_origin, is_loopback
from gateway_aio.replicas import Replicas
from gateway_aio.synthesize import synthesize
from gateway_aio.websocket import Sockets
from onset.errors import OnsetError

_PLAYGROUND_FILES = {file.name: file for file in Path(__file__).with_name("playground").iterdir()}
_PLAYGROUND_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
_WANTED_DESCRIPTORS = 10_240  # The most that every macOS grants.
_ACCEPT_BACKLOG = 4_096
_SHUTDOWN_S = 1.0


@asynccontextmanager
async def serving(backend: Replicas | str, host: str, port: int) -> AsyncIterator[int]:
    """Serves in front of replicas or one gRPC target, and yields the port that it bound."""
    _allow_many_connections()
    telemetry.start_counting()
    async with connect(backend) as service:
        runner = web.AppRunner(
            _application(service, is_loopback(host)),
            access_log=None,
            # A client that disconnects takes its turn with it.
            handler_cancellation=True,
            shutdown_timeout=_SHUTDOWN_S,
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port, backlog=_ACCEPT_BACKLOG).start()
            yield runner.addresses[0][1]
        finally:
            await runner.cleanup()


def _application(backend: Backend, listens_on_loopback: bool) -> web.Application:
    app = web.Application(
        middlewares=[_front_door(listens_on_loopback)], client_max_size=limits.MESSAGE_BYTES
    )
    app[BACKEND] = backend
    sockets = Sockets()
    app.on_shutdown.append(sockets.close_all)
    app.add_routes(
        [
            web.get("/v1/stream", sockets.handle),
            web.post("/v1/synthesize", synthesize),
            web.post("/v1/audio/speech", openai.speech),
            web.get("/v1/models", openai.models),
            web.get("/v1/voices", _voices),
            web.get("/healthz", _alive),
            web.get("/readyz", _ready),
            web.get("/metrics", telemetry.metrics_page),
            web.get("/", _playground),
            web.get("/playground/{name}", _playground),
        ]
    )
    return app


def _front_door(listens_on_loopback: bool) -> Middleware:
    @web.middleware
    async def front_door(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            check_origin(request.headers.get("Origin"), request.host, listens_on_loopback)
            return await handler(request)
        except OnsetError as error:
            return error_response(error, error_json(error))

    return front_door


async def _voices(request: web.Request) -> web.Response:
    voices = await request.app[BACKEND].list_voices(forwarded_metadata(request.headers))
    return web.json_response(wire.to_json(voices))


async def _alive(request: web.Request) -> web.Response:
    return web.json_response({"status": "alive"})


async def _ready(request: web.Request) -> web.Response:
    await request.app[BACKEND].require_ready()
    return web.json_response({"status": "ready"})


async def _playground(request: web.Request) -> web.FileResponse:
    if file := _PLAYGROUND_FILES.get(request.match_info.get("name", "index.html")):
        return web.FileResponse(file, headers=_PLAYGROUND_HEADERS)
    raise web.HTTPNotFound


def _allow_many_connections() -> None:
    """Shells start a process with room for 256 or 1,024 sockets, and let it ask for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
