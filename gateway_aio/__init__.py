"""WebSocket, HTTP and the playground, in front of the gRPC service. Only the routes are public."""

from gateway_aio.replicas import Replicas
from gateway_aio.server import serving

__all__ = ["Replicas", "serving"]
