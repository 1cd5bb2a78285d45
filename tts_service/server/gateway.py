"""The gateway's listeners: alone for `onset gateway`, or beside the service."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace

import gateway_aio
from gateway_aio import Lifecycle, Replicas, TcpSettings
from onset import Tls
from tts_service.errors import SetupError
from tts_service.server.addresses import explaining_bind_failure, local_address
from tts_service.server.shutdown import Running
from tts_service.server.tls import ServerTls


@dataclass(frozen=True, slots=True)
class WyomingSettings:
    port: int
    api_key: str | None = field(repr=False)
    zeroconf: bool


@dataclass(frozen=True, slots=True)
class GatewayAddresses:
    """Where this machine reaches a running gateway."""

    url: str
    wyoming: str | None

    def __str__(self) -> str:
        return f"{self.url} (Wyoming on {self.wyoming})" if self.wyoming else self.url


@dataclass(frozen=True, slots=True)
class GatewayListeners:
    """Where a gateway listens, and its settings."""

    host: str
    http_port: int
    settings: gateway_aio.Settings
    wyoming: WyomingSettings | None = None

    @asynccontextmanager
    async def open(
        self, backend: Replicas | str, lifecycle: Lifecycle
    ) -> AsyncIterator[GatewayAddresses]:
        """Serves in front of `backend`."""
        host, settings, wyoming_address = self.host, self.settings, None
        async with AsyncExitStack() as stack:
            if self.wyoming:
                tcp = _bind_wyoming(host, self.wyoming)
                stack.enter_context(tcp.socket)
                wyoming_address = local_address(host, tcp.socket.getsockname()[1])
                settings = replace(settings, tcp={"wyoming": tcp})
            with explaining_bind_failure(host, self.http_port, "--http-port"):
                port = await stack.enter_async_context(
                    gateway_aio.serving(backend, host, self.http_port, settings, lifecycle)
                )
            url = f"{'https' if settings.tls else 'http'}://{local_address(host, port)}"
            yield GatewayAddresses(url, wyoming_address)


def _bind_wyoming(host: str, wyoming: WyomingSettings) -> TcpSettings:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if wyoming.zeroconf and family is socket.AF_INET6:
        raise SetupError("--wyoming-zeroconf needs an IPv4 --host, such as 0.0.0.0")
    with explaining_bind_failure(host, wyoming.port, "--wyoming-port"):
        listener = socket.create_server((host, wyoming.port), family=family)
    return TcpSettings(listener, wyoming.api_key, wyoming.zeroconf)


@dataclass(slots=True)
class GatewayCertificates:
    """What a reload changes in a gateway that runs alone."""

    own: ServerTls | None
    backend: Tls | None

    async def renew(self, new: "GatewayCertificates") -> None:
        if self.own and new.own:
            self.own.renew(new.own)
        self.backend = new.backend


@asynccontextmanager
async def gateway_alone(
    backend: Replicas,
    listeners: GatewayListeners,
    certificates: GatewayCertificates,
    on_listening: Callable[[GatewayAddresses], None],
) -> AsyncIterator[Running[GatewayCertificates]]:
    """The application of `onset gateway`."""
    lifecycle = Lifecycle()
    async with listeners.open(backend, lifecycle) as addresses:
        on_listening(addresses)
        yield Running([lifecycle], certificates.renew)
