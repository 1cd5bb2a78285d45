"""The gRPC server: the speech service, health and reflection on one port."""

import logging
import socket
from collections.abc import Sequence
from pathlib import Path

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from onset.v1 import tts_pb2 as pb
from tts_service.limits import Limits
from tts_service.rpc.servicer import SERVICE_NAME, TextToSpeech
from tts_service.rpc.voices import Offer

LIVENESS = "liveness"
"""The health service name for liveness: it fails only when a restart would help."""

_OPTIONS = (
    # By default a second server would silently share the port, and half of the calls.
    ("grpc.so_reuseport", 0),
    # A frozen peer is noticed, and its turns freed, within 20 s.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Clients may do the same for us.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    # A gateway forwards up to four headers of 4,096 characters. By default gRPC takes 8 KB in all.
    ("grpc.max_metadata_size", 32_768),
    # A gateway may open thousands of streams at once.
    ("grpc.server.max_pending_requests", 8_192),
    ("grpc.server.max_pending_requests_hard_limit", 8_192),
)


class RpcServer:
    """One gRPC server. Its health is NOT_SERVING until `set_voices` gives it a voice."""

    def __init__(self, servicer: TextToSpeech, limits: Limits) -> None:
        self._servicer = servicer
        self._is_alive = self._is_serving = True
        logging.getLogger("grpc._cython.cygrpc").addFilter(_is_worth_logging)
        self._health = health.aio.HealthServicer()
        self._server = grpc.aio.server(
            options=(
                *_OPTIONS,
                ("grpc.max_receive_message_length", limits.message_bytes),
                ("grpc.max_allowed_incoming_connections", limits.connections),
            )
        )
        self._server.add_generic_rpc_handlers([_handlers(servicer)])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)

    async def start(self, host: str, port: int, tls: grpc.ServerCredentials | None = None) -> int:
        """Listens on a TCP port and returns its number. Raises OSError."""
        if port:
            # Try the port first: gRPC's own error for a failed bind omits the cause.
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            socket.create_server((host, port), family=family).close()
        return await self._listen(f"[{host}]:{port}" if ":" in host else f"{host}:{port}", tls)

    async def start_on_socket(self, path: Path) -> str:
        """Listens on a Unix socket and returns its gRPC target. Raises OSError."""
        await self._listen(target := f"unix:{path}", None)
        return target

    async def set_voices(self, voices: Sequence[Offer]) -> None:
        self._servicer.set_voices(voices)
        await self._publish_health()

    async def set_not_serving(self) -> None:
        """Fails readiness, so that balancers send no more calls. Calls that come are served."""
        self._is_serving = False
        await self._publish_health()

    async def set_alive(self, is_alive: bool) -> None:
        self._is_alive = is_alive
        await self._publish_health()

    async def stop(self, grace_s: float) -> None:
        await self.set_voices([])
        await self._server.stop(grace_s)

    async def _listen(self, address: str, tls: grpc.ServerCredentials | None) -> int:
        server = self._server
        try:
            port = (
                server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
            )
        except RuntimeError as error:
            raise OSError("the address cannot be bound") from error
        await self._publish_health()
        await server.start()
        return port

    async def _publish_health(self) -> None:
        response = health_pb2.HealthCheckResponse
        is_ready = self._is_alive and self._is_serving and self._servicer.takes_calls
        for name, is_up in ("", is_ready), (SERVICE_NAME, is_ready), (LIVENESS, self._is_alive):
            await self._health.set(name, response.SERVING if is_up else response.NOT_SERVING)


def _handlers(servicer: TextToSpeech) -> grpc.GenericRpcHandler:
    """As the generated code makes them, except that a response may come already serialized."""

    def serialize(response: Message | bytes) -> bytes:
        return response if isinstance(response, bytes) else response.SerializeToString()

    handlers = {}
    for method in pb.DESCRIPTOR.pool.FindServiceByName(SERVICE_NAME).methods:
        stream, unary = grpc.stream_stream_rpc_method_handler, grpc.unary_unary_rpc_method_handler
        handlers[method.name] = (stream if method.client_streaming else unary)(
            getattr(servicer, method.name),
            getattr(pb, method.input_type.name).FromString,
            serialize,
        )
    return grpc.method_handlers_generic_handler(SERVICE_NAME, handlers)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """False for the traceback that gRPC logs when a caller leaves before its unary response."""
    return not (record.exc_info and isinstance(record.exc_info[1], grpc.aio.InternalError))
