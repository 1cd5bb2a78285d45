"""The gateway's settings and limits, which the operator chooses."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from socket import socket
from ssl import SSLContext
from urllib.parse import unquote

from onset import Tls
from onset.transport.limits import DEFAULT_MAX_WAIT_MS, SharedLimits

_ICE_URL = re.compile(
    r"(?P<scheme>stuns?|turns?):(?:(?P<username>[^:@]+):(?P<password>.+)@)?"
    r"(?P<server>(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?)(?P<query>\?transport=(?:udp|tcp))?",
    re.ASCII,
)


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
class IceServer:
    """A STUN or TURN server, with the fields of a browser's `RTCIceServer`."""

    urls: str
    username: str = ""
    credential: str = field(default="", repr=False)

    @classmethod
    def parse(cls, written: str) -> "IceServer":
        """Raises ValueError, which does not repeat the password."""
        if url := _ICE_URL.fullmatch(written):
            scheme, username, password, server, query = url.groups(default="")
            if bool(username) if scheme.startswith("turn") else not (username or query):
                return cls(f"{scheme}:{server}{query}", unquote(username), unquote(password))
        raise ValueError("expected stun:HOST:PORT or turn:USER:PASSWORD@HOST:PORT")


@dataclass(frozen=True, slots=True)
class WebRtcSettings:
    """Where WebRTC listens for UDP, and what pages are told."""

    host: str | None = None
    """An IP address. By default, the one at which each offer arrives."""
    port: int | None = None
    """By default, the HTTP port's number."""
    addresses: tuple[str, ...] = ()
    """The IP addresses at which browsers reach that port, if a proxy or NAT hides them."""
    ice_servers: tuple[IceServer, ...] = ()
    """For pages to use. The gateway never contacts them."""


@dataclass(frozen=True, slots=True)
class Settings:
    limits: GatewayLimits
    origins: frozenset[str] = frozenset()
    """Origins that may call besides the gateway's own, each as `parse_origin` returns it."""
    tls: SSLContext | None = None
    backend_tls: Callable[[], Tls | None] | None = None
    """Gives the settings in force. For each new object, the replicas are connected anew."""
    tcp: Mapping[str, TcpSettings] = field(default_factory=dict)
    """By protocol name. A TCP protocol that is not named here does not listen."""
    max_wait_ms: int = DEFAULT_MAX_WAIT_MS
    webrtc: WebRtcSettings = field(default_factory=WebRtcSettings)
