"""What the commands that listen have in common: the loop, signals, logging and busy ports."""

import asyncio
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress

from tts_service.cli.logs import logging_to_stderr
from tts_service.cli.telemetry import exporting_telemetry
from tts_service.errors import SetupError


def run_until_stopped(
    server: AbstractAsyncContextManager[object], name: str, log_format: str
) -> None:
    """Enter `server`, and leave it on SIGINT or SIGTERM, even one that comes during start-up."""
    with (
        logging_to_stderr(log_format),
        exporting_telemetry(name),
        asyncio.Runner(loop_factory=_loop_factory()) as runner,
    ):
        runner.run(_serve(server))


@contextmanager
def explaining_bind_failure(host: str, port: int, flag: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if (error.errno or 0) > 0 else error.strerror or error
        raise SetupError(
            f"cannot listen on {host} port {port}: {cause}; choose another {flag} or --host"
        ) from error


def reachable(host: str) -> str:
    """An address at which this machine reaches a server of its own that listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


async def _serve(server: AbstractAsyncContextManager[object]) -> None:
    async def hold_open() -> None:
        async with server:
            await asyncio.Event().wait()

    serving = asyncio.create_task(hold_open())
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop] | None:
    try:
        import uvloop
    except ImportError:
        return None
    return uvloop.new_event_loop
