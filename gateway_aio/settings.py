"""The gateway's settings and limits, which the operator chooses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from socket import socket
from ssl import SSLContext

from onset import Tls
from onset.transport.limits import DEFAULT_MAX_WAIT_MS, SharedLimits


@dataclass(frozen=True, slots=True)
class GatewayLimits(SharedLimits):
    """Bounds on the gateway's memory."""

    body_bytes: int = 2**20
    """A request body, or one message on a connection."""
    whole_file_bytes: int = 2**27
    """The audio that all requests for a whole file hold together."""
    queued_turns: int = 64
    """Unfinished turns on one connection."""
    queued_flushes: int = 2_000
    """With `turn_characters`, it bounds what a turn holds before the service has read it."""
    silent_peer_s: float = 120.0
    """A peer that neither sends nor reads for this long is dropped."""


@dataclass(frozen=True, slots=True)
class TcpSettings:
    """Where a plain TCP protocol listens, and the key that its turns use."""

    socket: socket
    """Already bound, so that the caller can explain a busy port and knows which one it got."""
    api_key: str | None = field(default=None, repr=False)
    zeroconf: bool = False
    """Whether to announce it on the local network, once the service is ready."""


@dataclass(frozen=True, slots=True)
class Settings:
    limits: GatewayLimits
    origins: frozenset[str] = frozenset()
    """Origins that may call besides the gateway's own, each as `parse_origin` returns it."""
    tls: SSLContext | None = None
    backend_tls: Tls | None = None
    tcp: Mapping[str, TcpSettings] = field(default_factory=dict)
    """By protocol name. A TCP protocol that is not named here does not listen."""
    max_wait_ms: int = DEFAULT_MAX_WAIT_MS
