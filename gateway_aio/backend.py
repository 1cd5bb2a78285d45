"""The gateway's one way to the service: a warm gRPC channel."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import grpc
from aiohttp import web
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from gateway_aio import limits
from gateway_aio.errors import bad_field, not_ready, over_limit
from gateway_aio.telemetry import RecordedCall, TurnRecord
from onset._rpc import Metadata, StreamCall, channel_options
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub

_FORWARDED_HEADERS = ("authorization", "traceparent", "tracestate", "onset-ordering-key")
_SERVICE_NAME = pb.DESCRIPTOR.services_by_name["TextToSpeechService"].full_name
_NEVER_IDLE = ("grpc.client_idle_timeout_ms", 2**31 - 1)
_UNARY_TIMEOUT_S = 3.0


class Backend:
    def __init__(self, channel: Any) -> None:
        # The generated stubs are typed for sync channels only.
        self._speech: Any = TextToSpeechServiceStub(channel)
        self._health: Any = HealthStub(channel)

    def open_turn(self, record: TurnRecord) -> StreamCall:
        return RecordedCall(self._speech, record)

    async def list_voices(self, metadata: Metadata) -> pb.ListVoicesResponse:
        voices: pb.ListVoicesResponse = await _unary(
            self._speech.ListVoices, pb.ListVoicesRequest(), metadata
        )
        return voices

    async def require_ready(self) -> None:
        health = await _unary(self._health.Check, HealthCheckRequest(service=_SERVICE_NAME))
        if health.status != HealthCheckResponse.SERVING:
            raise not_ready("the speech service is starting or stopping")


BACKEND = web.AppKey("backend", Backend)


@asynccontextmanager
async def connect(target: str) -> AsyncIterator[Backend]:
    """Starts to connect at once, but does not wait: the service may not be up yet."""
    async with grpc.aio.insecure_channel(
        target, (*channel_options(target), _NEVER_IDLE)
    ) as channel:
        channel.get_state(try_to_connect=True)
        yield Backend(channel)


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
        return await method(request, metadata=tuple(metadata), timeout=_UNARY_TIMEOUT_S)
    except grpc.RpcError as error:
        if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            raise not_ready("the speech service does not answer") from None
        raise OnsetError.from_rpc_error(error) from None
