"""The limits that both the service and the gateway enforce. One `--limit` sets each on both."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SharedLimits:
    unary_characters: int = 5_000
    """The text of a unary call, or of an HTTP request, which reaches the service as a stream."""
    turn_characters: int = 100_000
    pronunciations: int = 1_000
    connections: int = 10_000
    """For gRPC, and again for all of the gateway's listeners together."""
