"""Runs an application until a signal comes or it fails, and then shuts it down gracefully.

The first SIGINT or SIGTERM fails readiness, waits `stop_delay_s`, and drains for up to `grace_s`.
A second signal, or one during start-up, stops the application at once. SIGHUP reloads it.
"""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import uvloop

from tts_service.errors import SetupError
from tts_service.server.background import force_exit_soon
from tts_service.server.logs import logging_to_stderr
from tts_service.server.otel import exporting_telemetry

log = logging.getLogger(__name__)

_NOTICE_AFTER_S = 0.5
_NOTICE = "stopping once the running turns have ended; a second signal stops at once"

Settings = TypeVar("Settings")


class Drainable(Protocol):
    """A server that shuts down in steps: the service's listeners, or the gateway."""

    async def set_not_serving(self) -> None:
        """Fails readiness checks, but goes on taking turns."""

    async def drain(self) -> None:
        """Refuses new turns, and returns when the running ones have ended."""


@dataclass(frozen=True, slots=True)
class Running(Generic[Settings]):
    """An application that has started."""

    servers: Sequence[Drainable]
    reload: Callable[[Settings], Awaitable[None]]
    """Takes on all that it can of the settings, or raises and changes nothing."""
    has_died: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once only a restart would help."""


@dataclass(frozen=True, slots=True)
class ShutdownSettings:
    stop_delay_s: int
    grace_s: int


@dataclass(frozen=True, slots=True)
class Launch(Generic[Settings]):
    """An application that has yet to start, and how to run it."""

    application: AbstractAsyncContextManager[Running[Settings]]
    """Entering it starts its servers. Leaving it cuts off whatever they have not finished."""
    settings: Settings
    """What its `reload` takes."""
    name: str
    """For OpenTelemetry."""
    log_format: str
    shutdown: ShutdownSettings


def run_until_stopped(
    launch: Launch[Settings], reread: Callable[[], Settings], notes: Sequence[str]
) -> int:
    """Runs the application with logging and telemetry, and returns the exit status.

    `reread` gives the settings for a reload, and is called on a thread. `notes` open the log.
    """
    with logging_to_stderr(launch.log_format), exporting_telemetry(launch.name):
        for note in notes:
            log.info("%s", note)
        return uvloop.run(_serve(launch, reread))


async def _serve(launch: Launch[Settings], reread: Callable[[], Settings]) -> int:
    status, hang_up = 0, asyncio.Event()

    async def run() -> None:
        nonlocal status
        # Each signal cancels one wait: for start-up, for the first signal, or for the drain.
        async with launch.application as running:
            reloading = asyncio.create_task(_reload_when(hang_up, running, reread))
            try:
                await _until_cancelled(running.has_died.wait())
            finally:
                reloading.cancel()
            status = int(running.has_died.is_set())
            await _until_cancelled(_drain(running.servers, launch.shutdown))

    serving = asyncio.create_task(run())
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, serving.cancel)
    loop.add_signal_handler(signal.SIGHUP, hang_up.set)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])  # The command blocks it at first.
    with suppress(asyncio.CancelledError):
        await serving
    force_exit_soon(status)
    return status


async def _reload_when(
    hang_up: asyncio.Event, running: Running[Settings], reread: Callable[[], Settings]
) -> None:
    """Signals that come during start-up or a reload lead to one more reload after it."""
    while await hang_up.wait():
        hang_up.clear()
        log.info("reloading")
        try:
            await running.reload(await asyncio.to_thread(reread))
        except Exception as error:
            is_bug = not isinstance(error, SetupError)
            log.error("the reload failed, and changed nothing: %s", error, exc_info=is_bug)
        else:
            log.info("the reload is done")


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
