"""gRPC channel options, headers and the streaming call, for the clients and the gateway."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, TypeAlias
from urllib.parse import quote

import grpc

from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub

Metadata: TypeAlias = Sequence[tuple[str, str]]

DEFAULT_TARGET = "127.0.0.1:50051"
ORDERING_HEADER = "onset-ordering-key"

CHANNEL_OPTIONS: tuple[tuple[str, int | str], ...] = (
    # The longest unary turn, slowed down and at 48 kHz, is far past gRPC's default of 4 MB.
    ("grpc.max_receive_message_length", 256 * 2**20),
    # Keeps the window at 64 KB. Left to grow, it swallows 95 s of audio that nobody is reading.
    ("grpc.http2.bdp_probe", 0),
    # A frozen server is noticed within 25 s of silence on a call.
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # gRPC's defaults wait from 1 s to 2 minutes before looking for a restarted server.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    # Otherwise channels to one address share a connection, and its back-off.
    ("grpc.use_local_subchannel_pool", 1),
)


def ordering_metadata(key: str) -> Metadata:
    """The header by which a balancer sends ordered turns to one replica. It hashes these bytes."""
    return ((ORDERING_HEADER, quote(key, safe="")),) if key else ()


def channel_options(target: str) -> tuple[tuple[str, int | str], ...]:
    """The options for a target. Loopback bypasses `http_proxy`, which gRPC would otherwise use."""
    if target.startswith(("http://", "https://", "ws://", "wss://")):
        raise ValueError(f"expected the gRPC address, such as {DEFAULT_TARGET}, not {target}")
    if target.startswith(("localhost:", "127.", "[::1]:")):
        return (*CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0))
    return CHANNEL_OPTIONS


def cut_off() -> OnsetError:
    """The error for a stream that ends with OK but no `finished`, as a proxy can cause."""
    message = "the speech service closed the stream before the turn had finished"
    return OnsetError.of(Reason.NOT_READY, message)


def client_closed() -> OnsetError:
    return OnsetError(grpc.StatusCode.CANCELLED, "CANCELLED", "the client was closed mid-turn")


class StreamCall:
    """One StreamSynthesize call on an aio channel. It keeps a status that a write races with.

    Writing never raises: if the call is over, iterating over the responses says why, with an
    `OnsetError`. Iteration ends quietly only after `finished` or after `cancel`.
    """

    def __init__(self, stub: TextToSpeechServiceStub, metadata: Metadata = ()) -> None:
        open_call: Any = stub.StreamSynthesize  # The stub is typed for sync channels only.
        self._call = open_call(metadata=tuple(metadata))
        self._writing = asyncio.Lock()
        self._cancelled = False
        # A task of its own, since gRPC never wakes whoever waits on a call cancelled this early.
        self._connecting = asyncio.create_task(self._connect())

    async def send(self, request: pb.StreamSynthesizeRequest) -> None:
        """Writes a request, waiting while the server is not reading. A cancel ends the call."""
        # When a write loses the race with the server's status, `write` replaces that status with
        # INTERNAL (github.com/grpc/grpc/issues/36066). The layer below leaves it alone, but a
        # call that an interceptor wraps does not show that layer.
        if core := getattr(self._call, "_cython_call", None):
            await self._write(lambda: core.send_serialized_message(request.SerializeToString()))
        else:
            await self._write(lambda: self._call.write(request))

    async def done_writing(self) -> None:
        await self._write(self._call.done_writing)

    def done(self) -> bool:
        return bool(self._call.done())

    def cancel(self) -> None:
        self._cancelled = True
        self._call.cancel()
        self._connecting.cancel()

    async def __aiter__(self) -> AsyncIterator[pb.StreamSynthesizeResponse]:
        finished = False
        try:
            async for response in self._call:
                if self._cancelled:
                    return
                finished = finished or response.HasField("finished")
                yield response
                if finished:
                    await self.done_writing()  # Behind a proxy, the server waits for this.
        except grpc.RpcError as error:
            if not finished and not self._cancelled:
                raise OnsetError.from_rpc_error(error) from None
        except asyncio.CancelledError:
            # gRPC also raises this in the reader of a call that another task cancelled.
            if _task_is_cancelled():
                raise
        if not finished and not self._cancelled:
            raise cut_off()

    async def _connect(self) -> None:
        with contextlib.suppress(grpc.RpcError):
            await self._call.wait_for_connection()

    async def _write(self, operation: Callable[[], Awaitable[None]]) -> None:
        try:
            async with self._writing:
                await self._connecting
                if not self._call.done():
                    await operation()
        except (grpc.RpcError, grpc.aio.InternalError):
            pass  # The call is over, and the reader will learn why.
        except asyncio.CancelledError:
            if _task_is_cancelled():
                self.cancel()
                raise


def _task_is_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
