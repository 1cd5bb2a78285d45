"""Where the service listens, who may call it there, and what it says of its health."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tts_service.engines.protocol import Voice
from tts_service.errors import SetupError
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.rpc.access import Access
from tts_service.rpc.key_file import KeyFile
from tts_service.rpc.server import RpcServer
from tts_service.rpc.servicer import TextToSpeech
from tts_service.scheduler.workers import Workers
from tts_service.server.shutdown import explaining_bind_failure
from tts_service.server.tls import ServerTls

log = logging.getLogger("onset")

_GOODBYE_S = 1.0
"""For callers to take their last bytes. Those who watch our health stay until it is over."""


class Endpoints:
    """The gRPC port, and a Unix socket for the gateway in the same process.

    The socket lets that gateway in without a client certificate, and stays open while the port
    drains, for the turns that are already queued on a WebSocket. Keys are checked on both.
    """

    def __init__(
        self, scheduler: Workers, cache: SegmentCache, limits: Limits, record_text: bool
    ) -> None:
        self.is_alive = True
        self._scheduler = scheduler
        self._stuck_s = limits.stuck_s
        self._access = Access(limits.open_turns)
        self._port, self._socket = self._servers = [
            RpcServer(TextToSpeech(scheduler, cache, self._access, limits, record_text), limits)
            for _ in range(2)
        ]
        self._cleanup = ExitStack()
        self._cleanup.callback(asyncio.create_task(self._watch_slots()).cancel)

    async def require_keys(self, path: Path) -> None:
        key_file = KeyFile(path)
        self._access.keyring = await key_file.load()
        self._cleanup.callback(asyncio.create_task(self._follow(key_file)).cancel)

    async def open_port(self, host: str, port: int, tls: ServerTls | None) -> int:
        with explaining_bind_failure(host, port, "--grpc-port"):
            return await self._port.start(host, port, tls.grpc if tls else None)

    async def open_socket(self) -> str:
        """Returns its gRPC target. Only this user can enter its folder."""
        try:
            folder = self._cleanup.enter_context(TemporaryDirectory(prefix="onset-"))
            return await self._socket.start_on_socket(Path(folder, "grpc"))
        except OSError as error:
            raise SetupError(
                f"cannot make a socket in the temporary folder: {error}; "
                "set TMPDIR to a writable folder with a short path"
            ) from error

    async def offer(self, voices: Sequence[Voice[Any]]) -> None:
        for server in self._servers:
            await server.offer(voices)

    async def withdraw(self) -> None:
        await self._port.withdraw()

    async def drain(self) -> None:
        await self._port.offer([])
        await self._access.until_none_open()

    async def close(self) -> None:
        with self._cleanup:
            goodbye_s = 0 if self._access.open_turns else _GOODBYE_S
            await asyncio.gather(*(server.stop(goodbye_s) for server in self._servers))

    async def _follow(self, key_file: KeyFile) -> None:
        async for keyring in key_file.changes():
            self._access.keyring = keyring

    async def _watch_slots(self) -> None:
        while True:
            await asyncio.sleep(min(self._stuck_s / 4, 1.0))
            stuck = self._scheduler.give_up_on_stuck(self._stuck_s)
            is_alive = not stuck and not self._scheduler.has_dead_device
            if self.is_alive == is_alive:
                continue
            self.is_alive = is_alive
            if stuck:
                log.error("a slot has been stuck for %g s, so liveness fails", self._stuck_s)
            elif not is_alive:
                log.error("every pass on a device fails, so liveness does too")
            else:
                log.warning("the slots work again")
            for server in self._servers:
                await server.set_alive(self.is_alive)
