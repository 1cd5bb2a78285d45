"""`serving`, which runs the gateway, and the routes that belong to no protocol."""

import asyncio
import logging
import resource
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import prometheus_client
from aiohttp import web
from aiohttp.http import HttpProcessingError

from gateway_aio import telemetry
from gateway_aio.backend.client import Backend, connect
from gateway_aio.backend.resolver import Replicas
from gateway_aio.errors import not_ready, stopping
from gateway_aio.lifecycle import Lifecycle
from gateway_aio.listeners import sockets, tcp
from gateway_aio.listeners.http import HttpProtocol, make_application
from gateway_aio.listeners.http_whole_file import HELD_AUDIO, HeldAudio
from gateway_aio.origins import is_loopback
from gateway_aio.protocols import PROTOCOLS
from gateway_aio.session import Gateway
from gateway_aio.settings import Settings, TcpSettings
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.transport.rpc import Metadata
from onset.transport.security import key_metadata

log = logging.getLogger("onset")

_GATEWAY = web.AppKey("gateway", Gateway)
_PLAYGROUND_FILES = {file.name: file for file in Path(__file__).with_name("playground").iterdir()}
_BROWSER_CLIENT = Path(__file__).with_name("onset.js")  # In a checkout, a link to clients/browser.
_FILE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
_WANTED_DESCRIPTORS = 10_240  # The most that every macOS grants.
_SHUTDOWN_S = 0.1
_ASK_AGAIN_S = 1.0


@asynccontextmanager
async def serving(
    backend: Replicas | str,
    host: str,
    port: int,
    settings: Settings,
    lifecycle: Lifecycle | None = None,
) -> AsyncIterator[int]:
    """Runs the gateway in front of replicas or one gRPC target, and yields its HTTP port."""
    _raise_descriptor_limit()
    _keep_requests_out_of_the_log()
    lifecycle = lifecycle or Lifecycle()
    async with AsyncExitStack() as stack:
        service = await stack.enter_async_context(connect(backend, settings.backend_tls))
        gateway = Gateway(
            service, settings.limits, lifecycle, settings.max_wait_ms, settings.webrtc
        )
        port = await stack.enter_async_context(_listening_for_http(gateway, host, port, settings))
        tcp_protocols = {p.name: p for p in PROTOCOLS if isinstance(p, tcp.TcpProtocol)}
        for name, tcp_settings in settings.tcp.items():
            listening = tcp.listening(gateway, tcp_protocols[name], tcp_settings)
            await stack.enter_async_context(listening)
            introducing = asyncio.create_task(_introduce(gateway, name, tcp_settings))
            stack.push_async_callback(_cancel_and_wait, introducing)
        routes = (route for p in PROTOCOLS if isinstance(p, HttpProtocol) for route in p.routes)
        telemetry.start_counting({*(route.transport for route in routes), *settings.tcp})
        stack.push_async_callback(lifecycle.cut_off)
        stack.callback(asyncio.create_task(warn_if_open_to_all(service, host)).cancel)
        yield port


async def warn_if_open_to_all(backend: Backend, host: str) -> None:
    """Logs a warning if the gateway listens beyond loopback and the service wants no key."""
    if not is_loopback(host) and await _accepts(backend, ()):
        log.warning("anyone who can reach %s may use this server: see --key-file", host)


async def _introduce(gateway: Gateway, name: str, settings: TcpSettings) -> None:
    """Warns of a TCP listener's risks, and announces it for as long as it can take turns."""
    host, port = settings.socket.getsockname()[:2]
    if not is_loopback(host):
        log.warning("%s has no keys or TLS: anyone who can reach port %d may use it", name, port)
    if not await _accepts(gateway.backend, key_metadata(settings.api_key)):
        log.warning("the service will refuse %s's turns: give --%s-key a valid key", name, name)
    if settings.zeroconf:
        from gateway_aio.listeners.mdns import announcing  # It needs an extra.

        try:
            async with announcing(name, host, port):
                await gateway.lifecycle.draining.wait()
        except Exception as error:
            log.warning("cannot announce %s with zeroconf: %r", name, error)


async def _accepts(backend: Backend, credentials: Metadata) -> bool:
    """Waits for the service, and returns whether it accepts these credentials."""
    while True:
        try:
            await backend.list_voices(credentials)
        except OnsetError as error:
            if error.reason == Reason.BAD_KEY:
                return False
            await asyncio.sleep(_ASK_AGAIN_S)
        else:
            return True


async def _cancel_and_wait(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


@asynccontextmanager
async def _listening_for_http(
    gateway: Gateway, host: str, port: int, settings: Settings
) -> AsyncIterator[int]:
    protocols = [protocol for protocol in PROTOCOLS if isinstance(protocol, HttpProtocol)]
    app = make_application(gateway, protocols, settings.origins, is_loopback(host))
    app[_GATEWAY] = gateway
    app[HELD_AUDIO] = HeldAudio(settings.limits.whole_file_bytes)
    # These are answered however full the gateway is, and until it exits.
    app.add_routes(
        [
            web.get("/healthz", _alive),
            web.get("/readyz", _ready),
            web.get("/metrics", _metrics),
            web.get("/", _playground),
            web.get("/playground/{name}", _playground),
            web.get("/onset.js", _browser_client),
        ]
    )
    runner = web.AppRunner(
        app,
        access_log=None,
        handler_cancellation=True,  # A client that disconnects cancels its turn.
        keepalive_timeout=settings.limits.silent_peer_s,
        shutdown_timeout=_SHUTDOWN_S,
    )
    await runner.setup()
    gateway.lifecycle.add_listener(lambda: runner.server.connections if runner.server else ())
    try:
        backlog = sockets.ACCEPT_BACKLOG
        await web.TCPSite(runner, host, port, ssl_context=settings.tls, backlog=backlog).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


async def _alive(request: web.Request) -> web.Response:
    if not request.app[_GATEWAY].lifecycle.is_alive():
        raise not_ready("a slot is stuck; restart this process")
    return web.json_response({"status": "alive"})


async def _ready(request: web.Request) -> web.Response:
    gateway = request.app[_GATEWAY]
    if gateway.lifecycle.is_withdrawn:
        raise stopping()
    await gateway.backend.require_ready()
    return web.json_response({"status": "ready"})


async def _metrics(request: web.Request) -> web.Response:
    """The metrics of the whole process, including a service that runs in it."""
    page = await asyncio.to_thread(prometheus_client.generate_latest)
    return web.Response(body=page, content_type="text/plain; version=0.0.4", charset="utf-8")


async def _playground(request: web.Request) -> web.FileResponse:
    if file := _PLAYGROUND_FILES.get(request.match_info.get("name", "index.html")):
        return web.FileResponse(file, headers=_FILE_HEADERS)
    raise web.HTTPNotFound


async def _browser_client(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_BROWSER_CLIENT, headers=_FILE_HEADERS)


def _keep_requests_out_of_the_log() -> None:
    """Stops aiohttp from logging subprotocols and malformed headers, which may hold keys."""
    logging.getLogger("aiohttp.websocket").setLevel(logging.ERROR)
    logging.getLogger("aiohttp.server").addFilter(_is_server_fault)


def _is_server_fault(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


def _raise_descriptor_limit() -> None:
    """Raises the soft limit on open files, which shells set to only 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
