"""The gateway: HTTP, WebSocket, WebRTC and TCP protocols in front of the gRPC service.

app         `serving`, which starts it all, and the probes and the playground
protocols/  one module for each wire format, and their registry
listeners/  what protocols are built on: HTTP routes, WebSockets, WebRTC and plain TCP
session     the core: turns, queues, pacing and cancelling. It knows no wire format
backend/    gRPC channels to the replicas, and failover

Only the routes are public; this package may change in any release.
"""

from gateway_aio.app import serving
from gateway_aio.backend.resolver import Replicas
from gateway_aio.lifecycle import Lifecycle
from gateway_aio.settings import GatewayLimits, Settings, TcpSettings, WebRtcSettings

__all__ = [
    "GatewayLimits",
    "Lifecycle",
    "Replicas",
    "Settings",
    "TcpSettings",
    "WebRtcSettings",
    "serving",
]
