"""The gateway's HTTP listener: alone for `onset gateway`, or beside the service."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import gateway_aio
from gateway_aio import Lifecycle, Replicas
from tts_service.server.addresses import explaining_bind_failure, local_address
from tts_service.server.shutdown import Drainable


@dataclass(frozen=True, slots=True)
class HttpListener:
    """Where a gateway listens, and its settings."""

    host: str
    port: int
    settings: gateway_aio.Settings

    @asynccontextmanager
    async def open(self, backend: Replicas | str, lifecycle: Lifecycle) -> AsyncIterator[str]:
        """Serves in front of `backend`, and yields the gateway's URL."""
        async with AsyncExitStack() as stack:
            with explaining_bind_failure(self.host, self.port, "--http-port"):
                port = await stack.enter_async_context(
                    gateway_aio.serving(backend, self.host, self.port, self.settings, lifecycle)
                )
            yield f"{'https' if self.settings.tls else 'http'}://{local_address(self.host, port)}"


@asynccontextmanager
async def gateway_alone(
    backend: Replicas, http: HttpListener, on_listening: Callable[[str], None]
) -> AsyncIterator[Sequence[Drainable]]:
    """The application of `onset gateway`. `on_listening` is given the gateway's URL."""
    lifecycle = Lifecycle()
    async with http.open(backend, lifecycle) as url:
        on_listening(url)
        yield [lifecycle]
