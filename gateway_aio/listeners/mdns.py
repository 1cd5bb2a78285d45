"""Announces a TCP listener on the local network with zeroconf, which is an optional extra."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from zeroconf import ServiceInfo
from zeroconf.asyncio import AsyncZeroconf

_MDNS_GROUP = "224.0.0.251", 5353
_HOST_NAME_CHARACTERS = 40  # A DNS label holds 63.


@asynccontextmanager
async def announcing(protocol: str, host: str, port: int) -> AsyncIterator[None]:
    """Announces an IPv4 listener, on its own interface only. Leaving the block withdraws it."""
    address = _multicast_address() if host == "0.0.0.0" else host
    # Home Assistant knows a service by this name, so it must be the same after a restart.
    name = f"onset-{socket.gethostname().partition('.')[0][:_HOST_NAME_CHARACTERS]}-{port}"
    kind = f"_{protocol}._tcp.local."
    service = ServiceInfo(
        kind, f"{name}.{kind}", port, server=f"{name}.local.", parsed_addresses=[address]
    )
    async with AsyncZeroconf(interfaces=[address]) as zeroconf:
        await (await zeroconf.async_register_service(service, allow_name_change=True))
        yield


def _multicast_address() -> str:
    """This machine's address on the interface that multicast is routed to. Nothing is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(_MDNS_GROUP)
        return str(probe.getsockname()[0])
