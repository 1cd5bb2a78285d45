"""The interface between the runner and a wire protocol."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from onset.transport.security import Tls, key_metadata
from tts_service.tools.bench.recording import Recording

Speak: TypeAlias = Callable[[Recording], Coroutine[Any, Any, None]]
"""Sends one turn and records all of its audio, or raises `Refused` or `Failed`."""
Target: TypeAlias = Callable[[], AbstractAsyncContextManager[Speak]]
"""Opens one session."""


class Failed(Exception):
    """The server could not be reached, or answered with something other than speech."""


class Refused(Failed):
    """The server said that it has no room."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    address: str
    voice: str = ""
    key: str = field(default="", repr=False)
    sentence_pause_ms: int | None = None
    """For gRPC and the WebSocket."""
    max_lead_ms: int = 0
    """For gRPC."""
    model: str = "tts-1"
    """For OpenAI's API, as is `sample_rate`."""
    sample_rate: int = 24_000
    tls: Tls | None = None

    @property
    def scheme(self) -> str:
        scheme, has_scheme, _ = self.address.partition("://")
        return scheme.lower() if has_scheme else "grpc"

    @property
    def headers(self) -> dict[str, str]:
        return dict(key_metadata(self.key))


@asynccontextmanager
async def meanwhile(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Runs `work` in the background, and cancels it on exit."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
