"""Whether the gateway is well, and the steps by which it stops."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from aiohttp import web

_LAST_WORDS_S = 0.3
_POLL_S = 0.02


class Lifecycle:
    def __init__(self, is_alive: Callable[[], bool] = lambda: True) -> None:
        """`is_alive` speaks for a service in the same process, which a restart would mend."""
        self.is_alive = is_alive
        self.is_withdrawn = False
        self.draining = asyncio.Event()
        self.server: web.Server | None = None
        self._cutters: dict[int, Callable[[], None]] = {}

    @property
    def connections(self) -> int:
        return len(self.server.connections) if self.server else 0

    @contextmanager
    def awaiting(self, cut_off: Callable[[], None]) -> Iterator[None]:
        """`drain` waits for this block. If time runs out, `cut_off` is called."""
        self._cutters[id(cut_off)] = cut_off
        try:
            yield
        finally:
            del self._cutters[id(cut_off)]

    async def set_not_serving(self) -> None:
        self.is_withdrawn = True

    async def drain(self) -> None:
        self.draining.set()
        while self._cutters or self._has_unsent_bytes():  # noqa: ASYNC110 - Those raise no event.
            await asyncio.sleep(_POLL_S)

    async def cut_off(self) -> None:
        for cut_off in [*self._cutters.values()]:
            cut_off()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.drain(), _LAST_WORDS_S)

    def _has_unsent_bytes(self) -> bool:
        transports = (each.transport for each in self.server.connections) if self.server else ()
        return any(each and each.get_write_buffer_size() for each in transports)


LIFECYCLE = web.AppKey("lifecycle", Lifecycle)
