"""What bounds the gateway's memory. A name that the service's limits share means the same there."""

from dataclasses import dataclass

from aiohttp import web


@dataclass(frozen=True, slots=True)
class Limits:
    unary_characters: int = 5_000
    """HTTP reaches the service by a stream, which allows more, so this one is checked here."""
    turn_characters: int = 100_000
    pronunciations: int = 1_000
    body_bytes: int = 2**20
    """A request body, or a WebSocket message."""
    connections: int = 10_000
    queued_turns: int = 64
    queued_flushes: int = 2_000
    """With `turn_characters`, it bounds what a turn holds before the service has read it."""
    silent_peer_s: float = 120.0
    """A peer that neither sends nor reads for this long is dropped."""


DEFAULT_LIMITS = Limits()
LIMITS = web.AppKey("limits", Limits)

HEADER_CHARACTERS = 4_096
"""Not settable, since gRPC refuses a call whose headers pass 8 KB."""
UNSENT_SOCKET_BYTES = 16_384
"""What a slow reader still gets after it cancels, beyond a chunk and what is already its own."""
