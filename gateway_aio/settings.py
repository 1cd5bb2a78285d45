"""What an operator decides about the gateway."""

from dataclasses import dataclass
from ssl import SSLContext

from gateway_aio.limits import DEFAULT_LIMITS, Limits
from onset import Tls


@dataclass(frozen=True, slots=True)
class Settings:
    limits: Limits = DEFAULT_LIMITS
    origins: frozenset[str] = frozenset()
    """Pages that may call, besides the gateway's own, each as `parse_origin` gives it."""
    tls: SSLContext | None = None
    backend_tls: Tls | None = None
