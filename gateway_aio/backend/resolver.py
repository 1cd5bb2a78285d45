"""The replicas' names as the operator wrote them, and the DNS resolver for their addresses."""

import asyncio
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

_GRPC_SCHEME = re.compile(r"dns:///|ipv[46]:(?=.*:)")
_ADDRESS = re.compile(r"(?:\[([\w:.%]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)):(\d{1,5})", re.ASCII)
_LOOKUP_TIMEOUT_S = 3.0


class Address(NamedTuple):
    host: str
    port: int

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.is_ipv6 else f"{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Replicas:
    names: tuple[Address, ...]
    """Each may resolve to several replicas, as a headless Service does."""

    @classmethod
    def parse(cls, lists: Iterable[str]) -> Self:
        """Reads comma-separated lists of HOST:PORT. Raises ValueError."""
        items = [item for text in lists for item in text.strip(",").split(",")]
        return cls(tuple(_address(item.strip()) for item in items))

    def __str__(self) -> str:
        return ", ".join(map(str, self.names))


class Resolver:
    """A DNS resolver to poll. gRPC's looks again only after a loss, so it misses new replicas."""

    def __init__(self, replicas: Replicas) -> None:
        self._known = dict.fromkeys(replicas.names, frozenset[Address]())

    async def addresses(self) -> frozenset[Address]:
        await asyncio.gather(*map(self._look_up, self._known))
        return frozenset[Address]().union(*self._known.values())

    async def _look_up(self, name: Address) -> None:
        try:
            async with asyncio.timeout(_LOOKUP_TIMEOUT_S):
                self._known[name] = await resolve(name)
        except OSError:
            pass  # Keep the known addresses: the replicas may outlast a DNS failure.


async def resolve(name: Address) -> frozenset[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(*name, type=socket.SOCK_STREAM)
    return frozenset(Address(str(entry[4][0]), name.port) for entry in found)


def grpc_target(addresses: frozenset[Address]) -> str:
    """Returns the gRPC target for a list of addresses, which must all be of one family."""
    if not any(address.is_ipv6 for address in addresses):
        return "ipv4:" + ",".join(map(str, sorted(addresses)))
    mapped = (a if a.is_ipv6 else a._replace(host=f"::ffff:{a.host}") for a in sorted(addresses))
    return "ipv6:" + ",".join(map(str, mapped))


def _address(text: str) -> Address:
    scheme = _GRPC_SCHEME.match(text)
    match = _ADDRESS.fullmatch(text, scheme.end() if scheme else 0)
    if not match or not 0 < int(match[3]) < 2**16:
        raise ValueError(f"expected a gRPC address such as 127.0.0.1:50051, not {text!r}")
    return Address(match[1] or match[2], int(match[3]))
