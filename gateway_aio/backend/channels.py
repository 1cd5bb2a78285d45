"""gRPC channels that balance over the replicas, and are replaced when the replicas change."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeAlias
from weakref import WeakSet

import grpc
from grpc_health.v1.health_pb2_grpc import HealthStub

from gateway_aio.backend.resolver import Address, Replicas, Resolver, grpc_target
from onset.transport.rpc import ORDERING_HEADER, Metadata, StreamCall
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub

log = logging.getLogger("onset")

ChannelOptions: TypeAlias = Sequence[tuple[str, int | str]]
OpenChannel: TypeAlias = Callable[[str, ChannelOptions], grpc.aio.Channel]

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["TextToSpeechService"].full_name
LOOKUP_INTERVAL_S = 2.0
UNARY_TIMEOUT_S = 3.0

_ROUND_ROBIN: dict[str, Any] = {"round_robin": {}}
# The ring depends on the addresses alone, so every gateway sends a key to the same replica.
_RING_HASH = {"ring_hash_experimental": {"requestHashHeader": ORDERING_HEADER}}
_RETRY_UNARY_CALLS = {
    "name": [{"service": SERVICE_NAME, "method": name} for name in ("ListVoices", "CreateToken")],
    "retryPolicy": {
        "maxAttempts": 4,
        "initialBackoff": "0.05s",
        "maxBackoff": "0.5s",
        "backoffMultiplier": 2,
        "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED", "INTERNAL"],
    },
}
_CONNECT_TIMEOUT_S = 2


class Channels:
    """Two channels: round robin for turns, and a hash ring for ordered turns and other calls."""

    def __init__(self, spread: grpc.aio.Channel, pinned: grpc.aio.Channel) -> None:
        self._spread: Any = spread  # The generated stubs are typed for sync channels only.
        self._pinned: Any = pinned
        self._turns: Any = TextToSpeechServiceStub(self._spread)
        # Other calls stay out of the rotation: one before each turn would skip half the replicas.
        self.speech: Any = TextToSpeechServiceStub(self._pinned)
        self.health: Any = HealthStub(self._pinned)
        self._calls: WeakSet[StreamCall] = WeakSet()
        spread.get_state(try_to_connect=True)

    def open_call(self, metadata: Metadata) -> StreamCall:
        stub = self.speech if ORDERING_HEADER in dict(metadata) else self._turns
        self._calls.add(call := StreamCall(stub, metadata))
        return call

    async def ready(self) -> None:
        await self._spread.channel_ready()

    @property
    def has_calls(self) -> bool:
        return not all(call.done() for call in self._calls)

    async def close(self) -> None:
        await self._spread.close()
        await self._pinned.close()


@asynccontextmanager
async def to_one_service(
    target: str, open_channel: OpenChannel
) -> AsyncIterator[Callable[[], Channels]]:
    async with open_channel(target, ()) as channel:
        channels = Channels(channel, channel)
        yield lambda: channels


@asynccontextmanager
async def to_replicas(
    replicas: Replicas, open_channel: OpenChannel, credentials: Callable[[], object]
) -> AsyncIterator[Callable[[], Channels]]:
    """Yields a function that returns the current channels, which follow DNS and `credentials`."""
    resolver = Resolver(replicas)
    updater = _ChannelUpdater(replicas, await resolver.addresses(), open_channel)
    following = asyncio.create_task(updater.follow(resolver, credentials, credentials()))
    try:
        yield lambda: updater.current
    finally:
        following.cancel()
        await updater.close()


class _ChannelUpdater:
    """Opens new channels when the addresses change, and closes old ones when their calls end."""

    def __init__(
        self, replicas: Replicas, addresses: frozenset[Address], open_channel: OpenChannel
    ) -> None:
        self._name = replicas.names[0]
        self._open_channel = open_channel
        self._addresses = addresses
        self._opened: dict[Channels, float] = {}
        """The open channels, each with the last time at which it was current."""
        self.current = self._open()

    async def follow(
        self, resolver: Resolver, credentials: Callable[[], object], in_use: object
    ) -> None:
        while True:
            await asyncio.sleep(LOOKUP_INTERVAL_S)
            if (addresses := await resolver.addresses()) != self._addresses:
                self._addresses = addresses
                await self._switch("the replicas changed")
            elif credentials() is not in_use:
                in_use = credentials()
                await self._switch("the replicas are reached with the reloaded certificates")
            await self._close_unused()

    async def close(self) -> None:
        for channels in [*self._opened]:
            await channels.close()

    async def _switch(self, cause: str) -> None:
        try:
            successor = self._open()
        except OSError as error:  # A certificate's file has gone.
            log.error("the connections to the replicas stay as they are: %s", error)
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(successor.ready(), _CONNECT_TIMEOUT_S)
        self._opened[self.current] = asyncio.get_running_loop().time()
        self.current = successor
        log.info(cause, extra={"fields": {"addresses": len(self._addresses)}})

    async def _close_unused(self) -> None:
        # By then any unary call is over.
        cutoff = asyncio.get_running_loop().time() - UNARY_TIMEOUT_S
        for channels, used_at in [*self._opened.items()]:
            if channels is not self.current and used_at < cutoff and not channels.has_calls:
                del self._opened[channels]
                await channels.close()

    def _open(self) -> Channels:
        # With no address yet, calls fail with gRPC's account of the failed lookup.
        target = grpc_target(self._addresses) if self._addresses else f"dns:///{self._name}"
        channels = Channels(
            self._open_channel(target, self._options(_ROUND_ROBIN)),
            self._open_channel(target, self._options(_RING_HASH)),
        )
        self._opened[channels] = asyncio.get_running_loop().time()
        return channels

    def _options(self, policy: dict[str, Any]) -> ChannelOptions:
        config: dict[str, Any] = {
            "loadBalancingConfig": [policy],
            "methodConfig": [_RETRY_UNARY_CALLS],
        }
        # A lone address may be a proxy, where one draining replica would answer for them all.
        if len(self._addresses) > 1:
            config["healthCheckConfig"] = {"serviceName": SERVICE_NAME}
        return (
            ("grpc.service_config", json.dumps(config)),
            # The name that a replica's certificate is checked against.
            ("grpc.default_authority", str(self._name)),
            ("grpc.enable_http_proxy", 0),
            # Despite its name, how long a connection may take. Calls wait for it.
            ("grpc.min_reconnect_backoff_ms", 1000 * _CONNECT_TIMEOUT_S),
        )
