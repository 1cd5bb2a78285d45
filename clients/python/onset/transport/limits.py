"""The limits that both the service and the gateway enforce. One `--limit` sets each on both."""

from dataclasses import dataclass

DEFAULT_MAX_WAIT_MS = 10_000
"""How long a unary call or an HTTP request waits for room. Most such clients do not retry."""


@dataclass(frozen=True, slots=True)
class SharedLimits:
    unary_characters: int = 5_000
    """The text of a unary call, or of an HTTP request, which reaches the service as a stream."""
    turn_characters: int = 100_000
    pronunciations: int = 1_000
    connections: int = 10_000
    """For gRPC, and again for all of the gateway's listeners together."""
