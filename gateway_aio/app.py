"""The routes, and the server that holds them."""

import asyncio
import logging
import resource
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from gateway_aio import access, middleware, telemetry, wire
from gateway_aio.backend.client import BACKEND, Backend, connect, forwarded_metadata
from gateway_aio.backend.resolver import Replicas
from gateway_aio.errors import not_ready, stopping
from gateway_aio.lifecycle import LIFECYCLE, Lifecycle
from gateway_aio.limits import LIMITS
from gateway_aio.origins import is_loopback
from gateway_aio.protocols import openai
from gateway_aio.protocols.http import synthesize
from gateway_aio.protocols.websocket import stream
from gateway_aio.settings import Settings

_PLAYGROUND_FILES = {file.name: file for file in Path(__file__).with_name("playground").iterdir()}
_PLAYGROUND_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
_WANTED_DESCRIPTORS = 10_240  # The most that every macOS grants.
_ACCEPT_BACKLOG = 4_096
_SHUTDOWN_S = 0.1
_DEFAULT_SETTINGS = Settings()


@asynccontextmanager
async def serving(
    backend: Replicas | str,
    host: str,
    port: int,
    settings: Settings = _DEFAULT_SETTINGS,
    lifecycle: Lifecycle | None = None,
) -> AsyncIterator[int]:
    """Serves in front of replicas or one gRPC target, and yields the port that it bound."""
    _allow_many_connections()
    _keep_requests_out_of_the_log()
    telemetry.start_counting()
    lifecycle = lifecycle or Lifecycle()
    async with connect(backend, settings.backend_tls) as service:
        runner = web.AppRunner(
            _application(service, host, settings, lifecycle),
            access_log=None,
            # A client that disconnects takes its turn with it.
            handler_cancellation=True,
            keepalive_timeout=settings.limits.silent_peer_s,
            shutdown_timeout=_SHUTDOWN_S,
        )
        await runner.setup()
        lifecycle.server = runner.server
        warning = asyncio.create_task(access.warn_if_open_to_all(service, host))
        try:
            site = web.TCPSite(
                runner, host, port, ssl_context=settings.tls, backlog=_ACCEPT_BACKLOG
            )
            await site.start()
            yield runner.addresses[0][1]
        finally:
            warning.cancel()
            await lifecycle.cut_off()
            await runner.cleanup()


def _application(
    backend: Backend, host: str, settings: Settings, lifecycle: Lifecycle
) -> web.Application:
    app = web.Application(client_max_size=settings.limits.body_bytes)
    app[BACKEND], app[LIMITS], app[LIFECYCLE] = backend, settings.limits, lifecycle
    middleware.guard(app, settings.origins, is_loopback(host))
    app.add_routes(
        [
            web.get("/v1/stream", stream),
            web.post("/v1/synthesize", synthesize),
            web.post("/v1/audio/speech", openai.speech),
            web.get("/v1/models", openai.models),
            web.get("/v1/voices", _voices),
            web.post("/v1/tokens", access.tokens),
            web.get("/healthz", _alive),
            web.get("/readyz", _ready),
            web.get("/metrics", telemetry.metrics_page),
            web.get("/", _playground),
            web.get("/playground/{name}", _playground),
        ]
    )
    return app


async def _voices(request: web.Request) -> web.Response:
    voices = await request.app[BACKEND].list_voices(forwarded_metadata(request.headers))
    return web.json_response(wire.to_json(voices))


async def _alive(request: web.Request) -> web.Response:
    if not request.app[LIFECYCLE].is_alive():
        raise not_ready("a slot is stuck; restart this process")
    return web.json_response({"status": "alive"})


async def _ready(request: web.Request) -> web.Response:
    if request.app[LIFECYCLE].is_withdrawn:
        raise stopping()
    await request.app[BACKEND].require_ready()
    return web.json_response({"status": "ready"})


async def _playground(request: web.Request) -> web.FileResponse:
    if file := _PLAYGROUND_FILES.get(request.match_info.get("name", "index.html")):
        return web.FileResponse(file, headers=_PLAYGROUND_HEADERS)
    raise web.HTTPNotFound


def _keep_requests_out_of_the_log() -> None:
    """aiohttp would quote a client's subprotocols and malformed headers, where keys may be."""
    logging.getLogger("aiohttp.websocket").setLevel(logging.ERROR)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)


def _is_our_fault(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


def _allow_many_connections() -> None:
    """Shells start a process with room for 256 or 1,024 sockets, and let it ask for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
