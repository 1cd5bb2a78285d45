"""A service for one command, on a thread of its own so that the command may block."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from tts_service.server.app import ServiceSettings, running_service


@contextmanager
def own_service(voice: str | None, cache_dir: Path) -> Iterator[str]:
    """Gives its address once it is ready."""
    settings = ServiceSettings(voices=(voice,) if voice else (), cache_dir=cache_dir, cache_mb=0)
    address: Future[str] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        try:
            async with running_service(settings) as service:
                address.set_result(service.address)
                await asyncio.Future()
        except Exception as error:
            address.set_exception(error)

    async def serve_until_stopped() -> None:
        serving = asyncio.create_task(serve())
        await asyncio.wrap_future(stop)
        serving.cancel()
        await asyncio.wait([serving])

    thread = threading.Thread(target=lambda: asyncio.run(serve_until_stopped()), daemon=True)
    thread.start()
    try:
        yield address.result()
    finally:
        stop.set_result(None)
        thread.join()
