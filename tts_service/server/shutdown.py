"""Runs an application until a signal comes, and then shuts it down gracefully.

The first SIGINT or SIGTERM fails readiness, waits `stop_delay_s`, and drains for up to `grace_s`.
A second signal, or one during start-up, stops the application at once.
"""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Awaitable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import uvloop

from tts_service.server.logs import logging_to_stderr
from tts_service.server.otel import exporting_telemetry

log = logging.getLogger(__name__)

_FORCED_EXIT_S = 2.0
_NOTICE_AFTER_S = 0.5
_NOTICE = "stopping once the running turns have ended; a second signal stops at once"
_HANG_UP_NOTICE = "SIGHUP is ignored: key and pronunciation files reload when they change"


class Drainable(Protocol):
    """A server that shuts down in steps: the service's listeners, or the gateway."""

    async def set_not_serving(self) -> None:
        """Fails readiness checks, but goes on taking turns."""

    async def drain(self) -> None:
        """Refuses new turns, and returns when the running ones have ended."""


Application: TypeAlias = AbstractAsyncContextManager[Sequence[Drainable]]
"""Entering it starts its servers. Leaving it cuts off whatever they have not finished."""


@dataclass(frozen=True, slots=True)
class ShutdownSettings:
    stop_delay_s: int
    grace_s: int


def run_until_stopped(
    application: Application, name: str, log_format: str, settings: ShutdownSettings
) -> None:
    """Runs the application with logging and telemetry. `name` is its OpenTelemetry service name."""
    with logging_to_stderr(log_format), exporting_telemetry(name):
        uvloop.run(_serve(application, settings))


async def _serve(application: Application, settings: ShutdownSettings) -> None:
    async def run() -> None:
        # Each signal cancels one wait: for start-up, for the first signal, or for the drain.
        async with application as servers:
            await _until_cancelled(asyncio.Event().wait())
            await _until_cancelled(_drain(servers, settings))

    running = asyncio.create_task(run())
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, running.cancel)
    loop.add_signal_handler(signal.SIGHUP, log.info, _HANG_UP_NOTICE)
    with suppress(asyncio.CancelledError):
        await running
    # Python waits for its threads at exit, and a stuck slot's would never end.
    forced_exit = threading.Timer(_FORCED_EXIT_S, os._exit, [0])
    forced_exit.daemon = True
    forced_exit.start()


async def _until_cancelled(work: Awaitable[object]) -> None:
    """Awaits `work`, and absorbs one cancellation."""
    try:
        await work
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.uncancel():
            raise  # Two signals came together.


async def _drain(servers: Sequence[Drainable], settings: ShutdownSettings) -> None:
    for server in servers:
        await server.set_not_serving()
    notice = asyncio.get_running_loop().call_later(_NOTICE_AFTER_S, log.info, _NOTICE)
    try:
        await asyncio.sleep(settings.stop_delay_s)
        async with asyncio.timeout(settings.grace_s):
            await asyncio.gather(*(server.drain() for server in servers))
    except TimeoutError:
        log.warning("the grace period is over: turns that still run are cut off")
    finally:
        notice.cancel()
