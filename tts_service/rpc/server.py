"""The gRPC server: the speech service, health and reflection on one port."""

import socket
from collections.abc import Sequence
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from onset.v1 import tts_pb2_grpc
from tts_service.engines.protocol import Voice
from tts_service.rpc.servicer import SERVICE_NAME, TextToSpeech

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
    # A gateway may open thousands of streams at once.
    ("grpc.server.max_pending_requests", 8_192),
    ("grpc.server.max_pending_requests_hard_limit", 8_192),
)


class RpcServer:
    """Listens from `start`, and says NOT_SERVING until `offer` gives it voices."""

    def __init__(self, servicer: TextToSpeech) -> None:
        self._servicer = servicer
        self._health = health.aio.HealthServicer()
        self._server = grpc.aio.server(options=_OPTIONS)
        tts_pb2_grpc.add_TextToSpeechServiceServicer_to_server(servicer, self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)

    async def start(self, host: str, port: int) -> int:
        """Returns the port, or raises OSError."""
        if port:
            # gRPC would log its own account of a failure and raise one without the cause.
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            socket.create_server((host, port), family=family).close()
        try:
            port = self._server.add_insecure_port(join_address(host, port))
        except RuntimeError as error:
            raise OSError("the address cannot be bound") from error
        await self.offer([])
        await self._server.start()
        return port

    async def offer(self, voices: Sequence[Voice[Any]]) -> None:
        self._servicer.voices = {voice.info.name: voice for voice in voices}
        response = health_pb2.HealthCheckResponse
        for name in ("", SERVICE_NAME):
            await self._health.set(name, response.SERVING if voices else response.NOT_SERVING)

    async def stop(self, grace_s: float) -> None:
        await self.offer([])
        await self._server.stop(grace_s)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
