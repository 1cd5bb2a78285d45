"""The service's two gRPC listeners, which share one keyring and one health state."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tts_service.errors import SetupError
from tts_service.rpc.access import Access
from tts_service.rpc.server import RpcServer
from tts_service.rpc.voices import Offer
from tts_service.server.addresses import explaining_bind_failure, local_address
from tts_service.server.tls import ServerTls

_STOP_GRACE_S = 1.0
"""Time for callers to read their last bytes. An open health watch uses all of it."""


class GrpcListeners:
    """The gRPC port, and a Unix socket for the gateway in the same process.

    The socket lets that gateway in without a client certificate, and stays open while the port
    drains, for the turns that are already queued on a WebSocket. Keys are checked on both.
    """

    def __init__(self, new_server: Callable[[], RpcServer], access: Access) -> None:
        self.is_alive = True
        self._access = access
        self._port, self._socket = self._servers = new_server(), new_server()
        self._cleanup = ExitStack()

    async def open_port(self, host: str, port: int, tls: ServerTls | None) -> str:
        """Returns the address at which this machine reaches the port."""
        with explaining_bind_failure(host, port, "--grpc-port"):
            port = await self._port.start(host, port, tls.grpc_credentials() if tls else None)
        return local_address(host, port)

    async def open_socket(self) -> str:
        """Returns the socket's gRPC target. Only this user can enter its folder."""
        try:
            folder = self._cleanup.enter_context(TemporaryDirectory(prefix="onset-"))
            return await self._socket.start_on_socket(Path(folder, "grpc"))
        except OSError as error:
            raise SetupError(
                f"cannot make a socket in the temporary folder: {error}; "
                "set TMPDIR to a writable folder with a short path"
            ) from error

    async def set_voices(self, voices: Sequence[Offer]) -> None:
        for server in self._servers:
            await server.set_voices(voices)

    async def set_alive(self, is_alive: bool) -> None:
        self.is_alive = is_alive
        for server in self._servers:
            await server.set_alive(is_alive)

    async def set_not_serving(self) -> None:
        await self._port.set_not_serving()

    async def drain(self) -> None:
        await self._port.set_voices([])
        await self._access.until_none_open()

    async def close(self) -> None:
        """Stops both servers, and cancels any turn that is still open."""
        with self._cleanup:
            grace_s = 0 if self._access.open_turns else _STOP_GRACE_S
            await asyncio.gather(*(server.stop(grace_s) for server in self._servers))
