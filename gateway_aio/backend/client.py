"""The gateway's one way to the service: warm gRPC channels."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import grpc
from aiohttp import web
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from gateway_aio import limits
from gateway_aio.backend.channels import (
    SERVICE_NAME,
    UNARY_TIMEOUT_S,
    Channels,
    Options,
    to_one_service,
    to_replicas,
)
from gateway_aio.backend.failover import FailoverCall
from gateway_aio.backend.resolver import Replicas
from gateway_aio.errors import bad_field, not_ready, over_limit
from gateway_aio.telemetry import RecordedCall, TurnRecord
from onset.errors import OnsetError
from onset.transport.rpc import ORDERING_HEADER, Metadata, StreamCall, ordering_metadata
from onset.transport.security import Tls, open_channel
from onset.v1 import tts_pb2 as pb

_FORWARDED_HEADERS = ("authorization", "traceparent", "tracestate", ORDERING_HEADER)
_NEVER_IDLE = ("grpc.client_idle_timeout_ms", 2**31 - 1)
_HASHED_KEY_CHARACTERS = 256


class Backend:
    def __init__(self, channels: Callable[[], Channels], has_replicas: bool) -> None:
        self._channels = channels
        self._has_replicas = has_replicas

    def open_turn(
        self, record: TurnRecord, config: pb.SynthesisConfig, *, follows_another: bool = False
    ) -> RecordedCall:
        headers = dict(record.metadata)
        headers.update(ordering_metadata(config.ordering.key[:_HASHED_KEY_CHARACTERS]))
        # A pinned turn would only meet the same full replica again.
        reasons = ["NOT_READY"] if ORDERING_HEADER in headers else ["NOT_READY", "OVERLOADED"]
        reasons = reasons if self._has_replicas else []
        if follows_another:
            # The turn before it may hold its key's last place, but is over before this is read.
            reasons.append("OVER_QUOTA")

        def dial() -> StreamCall:
            record.opening_call()
            return self._channels().open_call(tuple(headers.items()))

        call = FailoverCall(dial, reasons, record.replaying)
        return RecordedCall(call, record)

    async def list_voices(self, metadata: Metadata) -> pb.ListVoicesResponse:
        voices: pb.ListVoicesResponse = await _unary(
            self._channels().speech.ListVoices, pb.ListVoicesRequest(), metadata
        )
        return voices

    async def create_token(
        self, request: pb.CreateTokenRequest, metadata: Metadata
    ) -> pb.CreateTokenResponse:
        token: pb.CreateTokenResponse = await _unary(
            self._channels().speech.CreateToken, request, metadata
        )
        return token

    async def require_ready(self) -> None:
        check = self._channels().health.Check
        health = await _unary(check, HealthCheckRequest(service=SERVICE_NAME))
        if health.status != HealthCheckResponse.SERVING:
            raise not_ready("the speech service is starting or stopping")


BACKEND = web.AppKey("backend", Backend)


@asynccontextmanager
async def connect(backend: Replicas | str, tls: Tls | None = None) -> AsyncIterator[Backend]:
    """Starts to connect at once, but does not wait: the service may not be up yet.

    A string is the gRPC target of the one service that there is, so nothing is replayed.
    """

    def channel_to(target: str, options: Options) -> Any:
        return open_channel(grpc.aio, target, tls, _NEVER_IDLE, *options)

    if isinstance(backend, Replicas):
        connecting = to_replicas(backend, channel_to)
    else:
        connecting = to_one_service(backend, channel_to)
    async with connecting as channels:
        yield Backend(channels, has_replicas=isinstance(backend, Replicas))


def forwarded_metadata(headers: Mapping[str, str]) -> Metadata:
    return [metadata_entry(name, headers[name]) for name in _FORWARDED_HEADERS if name in headers]


def metadata_entry(name: str, value: object) -> tuple[str, str]:
    if not (isinstance(value, str) and value.isascii() and value.isprintable()):
        raise bad_field(f"{name} must be a string of printable ASCII")
    if len(value) > limits.HEADER_CHARACTERS:
        raise over_limit(f"{name} is longer than {limits.HEADER_CHARACTERS:,} characters")
    return name, value


async def _unary(method: Any, request: object, metadata: Metadata = ()) -> Any:
    try:
        return await method(request, metadata=tuple(metadata), timeout=UNARY_TIMEOUT_S)
    except grpc.RpcError as error:
        if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            raise not_ready("the speech service does not answer") from None
        raise OnsetError.from_rpc_error(error) from None
