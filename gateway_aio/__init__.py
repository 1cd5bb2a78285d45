"""WebSocket, HTTP and the playground, in front of the gRPC service. Only the routes are public."""

from gateway_aio.app import serving
from gateway_aio.backend.resolver import Replicas
from gateway_aio.lifecycle import Lifecycle
from gateway_aio.limits import Limits
from gateway_aio.settings import Settings

__all__ = ["Lifecycle", "Limits", "Replicas", "Settings", "serving"]
