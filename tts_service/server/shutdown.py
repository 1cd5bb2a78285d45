"""What the commands that listen have in common: the loop, signals, logging and busy ports."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import click

from tts_service.cli.options import grouped, option
from tts_service.errors import SetupError
from tts_service.server.logs import logging_to_stderr
from tts_service.server.otel import exporting_telemetry

log = logging.getLogger("onset")

_EXITING_S = 2.0
_NOTICEABLE_S = 0.5
_WAITING = "stopping once the running turns have ended; a second signal stops at once"


class Tier(Protocol):
    """The service or the gateway. Leaving its context cuts off whatever it has not finished."""

    async def withdraw(self) -> None:
        """Say "not ready", but go on taking turns."""

    async def drain(self) -> None:
        """Refuse new turns, and return when the running ones have ended."""


Server: TypeAlias = AbstractAsyncContextManager[Sequence[Tier]]


@dataclass(frozen=True, slots=True)
class Stopping:
    stop_delay_s: int
    grace_s: int


stopping_options = grouped(
    "stopping",
    Stopping,
    option(
        "--stop-delay-s",
        type=click.IntRange(0, 86_400),
        default=0,
        metavar="S",
        help="After SIGTERM, say 'not ready' but take new turns for this long, so that a balancer "
        "has time to notice.",
    ),
    option(
        "--grace-s",
        type=click.IntRange(0, 86_400),
        default=25,
        metavar="S",
        help="After that, how long running turns may take to finish.",
    ),
)


def run_until_stopped(server: Server, name: str, log_format: str, stopping: Stopping) -> None:
    """Enter `server`, and leave it on SIGINT or SIGTERM, even one that comes during start-up."""
    with (
        logging_to_stderr(log_format),
        exporting_telemetry(name),
        asyncio.Runner(loop_factory=_loop_factory()) as runner,
    ):
        runner.run(_serve(server, stopping))


@contextmanager
def explaining_bind_failure(host: str, port: int, flag: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        number = error.errno or 0
        cause = os.strerror(number) if number > 0 else error.strerror or error
        raise SetupError(
            f"cannot listen on {host} port {port}: {cause}; choose another {flag} or --host"
        ) from error


def reachable(host: str) -> str:
    """An address at which this machine reaches a server of its own that listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def own_url(host: str, port: int, is_secure: bool) -> str:
    name = f"[{reachable(host)}]" if ":" in host else reachable(host)
    return f"{'https' if is_secure else 'http'}://{name}:{port}"


async def _serve(server: Server, stopping: Stopping) -> None:
    """Each signal cuts one wait short: for start-up, for a reason to stop, or for the turns."""

    async def hold_open() -> None:
        async with server as tiers:
            await _until_cancelled(asyncio.Event().wait())
            await _until_cancelled(_wind_down(tiers, stopping))

    serving = asyncio.create_task(hold_open())
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
    # Python waits for its threads at exit, and a stuck slot's would never end.
    last_resort = threading.Timer(_EXITING_S, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()


async def _until_cancelled(work: Awaitable[object]) -> None:
    try:
        await work
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.uncancel():
            raise  # Two signals came together.


async def _wind_down(tiers: Sequence[Tier], stopping: Stopping) -> None:
    for tier in tiers:
        await tier.withdraw()
    notice = asyncio.get_running_loop().call_later(_NOTICEABLE_S, log.info, _WAITING)
    try:
        await asyncio.sleep(stopping.stop_delay_s)
        async with asyncio.timeout(stopping.grace_s):
            await asyncio.gather(*(tier.drain() for tier in tiers))
    except TimeoutError:
        log.warning("the grace period is over: turns that still run are cut off")
    finally:
        notice.cancel()


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop] | None:
    try:
        import uvloop
    except ImportError:
        return None
    return uvloop.new_event_loop
