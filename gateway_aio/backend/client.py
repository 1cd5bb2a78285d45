"""`Backend`, the gateway's gRPC client of the service."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from gateway_aio.backend.channels import (
    SERVICE_NAME,
    UNARY_TIMEOUT_S,
    ChannelOptions,
    Channels,
    to_one_service,
    to_replicas,
)
from gateway_aio.backend.failover import FailoverCall
from gateway_aio.backend.resolver import Replicas
from gateway_aio.errors import bad_field, is_lost_connection, not_ready, over_limit
from gateway_aio.telemetry import TurnRecord
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.transport.rpc import ORDERING_HEADER, Metadata, StreamCall, ordering_metadata
from onset.transport.security import Tls, open_channel
from onset.v1 import tts_pb2 as pb

log = logging.getLogger("onset")

_NEVER_IDLE = ("grpc.client_idle_timeout_ms", 2**31 - 1)
_RECENT_S = 5.0
_RECENT_KEYS = 256
_HASHED_KEY_CHARACTERS = 256
_HEADER_CHARACTERS = 4_096
"""Not a setting, since the service takes no more than 32 KB of headers in all."""


class Backend:
    def __init__(self, channels: Callable[[], Channels], has_replicas: bool) -> None:
        self._channels = channels
        self._has_replicas = has_replicas
        self._logged_cause = ""
        self._recent: dict[str | None, tuple[float, Sequence[pb.Voice]]] = {}
        """By credentials, the oldest first: when a list of voices expires, and that list."""

    def open_call(
        self, record: TurnRecord, config: pb.SynthesisConfig, *, follows_another: bool
    ) -> FailoverCall:
        """Opens a turn's call. `follows_another`: it is queued behind a turn of the same client."""
        headers = dict(record.metadata)
        headers.update(ordering_metadata(config.ordering.key[:_HASHED_KEY_CHARACTERS]))
        reasons = set()
        if self._has_replicas:
            reasons.add(Reason.NOT_READY)
            if ORDERING_HEADER not in headers:  # A pinned turn would meet the same full replica.
                reasons.add(Reason.OVERLOADED)
        if follows_another:
            # The turn before it may hold its key's last place, but is over before this is read.
            reasons.add(Reason.OVER_QUOTA)

        def dial() -> StreamCall:
            record.opening_call()
            return self._channels().open_call(tuple(headers.items()))

        return FailoverCall(dial, config, reasons, record.failing_over)

    async def list_voices(self, metadata: Metadata) -> pb.ListVoicesResponse:
        voices: pb.ListVoicesResponse = await self._unary(
            self._channels().speech.ListVoices, pb.ListVoicesRequest(), metadata
        )
        key = dict(metadata).get("authorization")
        self._recent.pop(key, None)
        self._recent[key] = asyncio.get_running_loop().time() + _RECENT_S, voices.voices
        if len(self._recent) > _RECENT_KEYS:
            del self._recent[next(iter(self._recent))]
        return voices

    async def recent_voices(self, metadata: Metadata) -> Sequence[pb.Voice]:
        """The caller's voices as of a few seconds ago at most. It is no check of the key."""
        key, now = dict(metadata).get("authorization"), asyncio.get_running_loop().time()
        expiry, voices = self._recent.get(key, (now, ()))
        return voices if now < expiry else (await self.list_voices(metadata)).voices

    def forget_lists_with(self, voice: str) -> None:
        """For a voice that the service does not know. A reload may have removed it."""
        for key, (_, voices) in [*self._recent.items()]:
            if any(each.name == voice for each in voices):
                del self._recent[key]

    async def create_token(
        self, request: pb.CreateTokenRequest, metadata: Metadata
    ) -> pb.CreateTokenResponse:
        token: pb.CreateTokenResponse = await self._unary(
            self._channels().speech.CreateToken, request, metadata
        )
        return token

    async def require_ready(self) -> None:
        check = self._channels().health.Check
        health = await self._unary(check, HealthCheckRequest(service=SERVICE_NAME))
        if health.status != HealthCheckResponse.SERVING:
            raise not_ready("the speech service is starting or stopping")

    def for_client(self, error: OnsetError) -> OnsetError:
        """Moves the cause of a lost connection to the log, as it names the service's address."""
        if not is_lost_connection(error):
            return error
        if error.message != self._logged_cause:  # Probes would repeat it every few seconds.
            self._logged_cause = error.message
            log.warning("%s", error.message)
        return not_ready("no connection to the speech service; see the gateway's log")

    async def _unary(self, method: Any, request: object, metadata: Metadata = ()) -> Any:
        try:
            return await method(request, metadata=tuple(metadata), timeout=UNARY_TIMEOUT_S)
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                raise not_ready("the speech service does not answer") from None
            raise self.for_client(OnsetError.from_rpc_error(error)) from None


@asynccontextmanager
async def connect(
    backend: Replicas | str, tls: Callable[[], Tls | None] | None = None
) -> AsyncIterator[Backend]:
    """Yields a backend that connects in the background, since the service may not be up yet.

    A string is the gRPC target of the one service that there is, so there is no failover.
    """
    current_tls = tls or (lambda: None)

    def channel_to(target: str, options: ChannelOptions) -> Any:
        return open_channel(grpc.aio, target, current_tls(), _NEVER_IDLE, *options)

    if isinstance(backend, Replicas):
        connecting = to_replicas(backend, channel_to, current_tls)
    else:
        connecting = to_one_service(backend, channel_to)
    async with connecting as channels:
        yield Backend(channels, has_replicas=isinstance(backend, Replicas))


def metadata_entry(name: str, value: object) -> tuple[str, str]:
    """Checks that gRPC can carry a client's value as metadata, and returns the entry."""
    if not (isinstance(value, str) and value.isascii() and value.isprintable()):
        raise bad_field(f"{name} must be a string of printable ASCII")
    if len(value) > _HEADER_CHARACTERS:
        raise over_limit(f"{name} is longer than {_HEADER_CHARACTERS:,} characters")
    return name, value
