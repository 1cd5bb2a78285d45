"""The gateway's health, its connection limit and its graceful shutdown, across all listeners."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from gateway_aio.errors import stopping
from onset.errors import OnsetError
from onset.transport.reasons import Reason

_FINAL_WRITES_S = 0.3
"""How long sessions that were cut off get to send their last error."""
_POLL_S = 0.02


class HasTransport(Protocol):
    """An open connection, such as aiohttp's `RequestHandler` or an `asyncio.StreamWriter`."""

    @property
    def transport(self) -> asyncio.WriteTransport | None: ...


class Interruptible(Protocol):
    def cut_off(self) -> None:
        """Ends the work now, because the grace period is over."""


class Lifecycle:
    """Admits sessions, and stops the gateway in steps: not ready, drain, cut off."""

    def __init__(self, is_alive: Callable[[], bool] = lambda: True) -> None:
        """`is_alive` reports the health of a service in the same process."""
        self.is_alive = is_alive
        self.is_withdrawn = False
        self.draining = asyncio.Event()
        self._listeners: list[Callable[[], Collection[HasTransport]]] = []
        self._sessions: set[Interruptible] = set()
        self._adopted: dict[asyncio.Task[None], Interruptible] = {}

    def add_listener(self, connections: Callable[[], Collection[HasTransport]]) -> None:
        """Counts a listener's open connections toward the limit, and drains their output."""
        self._listeners.append(connections)

    @contextmanager
    def admit(self, session: Interruptible, max_connections: int) -> Iterator[None]:
        """Admits a session, which `drain` then waits for. Raises if draining or full."""
        if self.draining.is_set():
            raise stopping()
        accepted = sum(len(connections()) for connections in self._listeners)
        if accepted + len(self._adopted) > max_connections:
            message = f"the gateway is at its limit of {max_connections:,} connections"
            raise OnsetError.of(Reason.OVERLOADED, message, retry_after_s=1.0)
        self._sessions.add(session)
        try:
            yield
        finally:
            self._sessions.remove(session)

    def adopt(self, session: Interruptible, task: asyncio.Task[None]) -> None:
        """Takes on an admitted session that outlives its request. It counts as a connection."""
        self._adopted[task] = session
        task.add_done_callback(self._adopted.pop)

    async def set_not_serving(self) -> None:
        """Reports "not ready", but goes on taking turns."""
        self.is_withdrawn = True

    async def drain(self) -> None:
        """Refuses new turns, and returns when the running ones have been sent in full."""
        self.draining.set()
        while self._is_busy():  # noqa: ASYNC110 - Unsent bytes raise no event.
            await asyncio.sleep(_POLL_S)

    async def cut_off(self) -> None:
        """Fails whatever still runs."""
        for session in [*self._sessions, *self._adopted.values()]:
            session.cut_off()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.drain(), _FINAL_WRITES_S)
        for task in self._adopted:
            task.cancel()
        await asyncio.gather(*self._adopted, return_exceptions=True)

    def _is_busy(self) -> bool:
        if self._sessions or self._adopted:
            return True
        transports = (each.transport for connections in self._listeners for each in connections())
        return any(map(_unsent_bytes, filter(None, transports)))


def _unsent_bytes(transport: asyncio.WriteTransport) -> int:
    try:
        return transport.get_write_buffer_size()
    except AttributeError:  # asyncio's TLS transport, once it has been closed twice.
        return 0
