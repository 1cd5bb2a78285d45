"""The asyncio client."""

import asyncio
import weakref
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Iterable,
    Iterator,
)
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar, Unpack, cast

import grpc

from onset._events import Event, Speech, Voice, read_speech, read_voices
from onset._gateway import is_gateway
from onset._options import Options, make_config, make_metadata
from onset._outbox import Token
from onset._retry import Retries
from onset._turn import BaseTurn
from onset.errors import OnsetError
from onset.transport.rpc import DEFAULT_TARGET, Metadata, StreamCall, client_closed
from onset.transport.security import Tls, key_metadata, open_channel, refuse_for_own_channel
from onset.transport.spans import unary_turn
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub

if TYPE_CHECKING:
    from onset._gateway.tasks import AsyncGatewayCall, AsyncGatewayStub
    from onset.v1.tts_pb2_grpc import TextToSpeechServiceAsyncStub

Response = TypeVar("Response")
Tokens: TypeAlias = Iterable[Token] | AsyncIterable[Token]
Call: TypeAlias = "StreamCall | AsyncGatewayCall"
UnaryStub: TypeAlias = "TextToSpeechServiceAsyncStub | AsyncGatewayStub"
OpenCall: TypeAlias = Callable[[Metadata], Call]


class AsyncTurn(BaseTurn):
    """One streamed turn. Iterate over it once; leaving the loop early cancels it.

    Its methods may be called from any task on its event loop.
    """

    def __init__(
        self, open_call: OpenCall, text: Tokens, options: Options, retries: int, key: Metadata
    ) -> None:
        if not isinstance(text, Iterable | AsyncIterable):
            raise TypeError(f"text is a str or an iterable of str, not {type(text).__name__}")
        super().__init__(text, options, retries, key)
        self._open_call = open_call
        self._changed = asyncio.Event()
        self._dial()
        self._pumping = None if self._outbox.ended else asyncio.create_task(self._pump(text))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._leave()

    async def __aiter__(self) -> AsyncIterator[Event]:
        try:
            while not self._over:
                try:
                    async for response in self._call:
                        for event in self._receive(response):
                            if not self._over:
                                yield event
                    break
                except OnsetError as error:
                    self._writing.cancel()
                    await self._retry_after(self._retry_delay(error))
        except OnsetError as error:
            self._stop(error)
        finally:
            self._leave()
        if self._failure:
            raise self._failure

    def _dial(self) -> None:
        self._outbox.rewind()
        self._spans.opening_call()
        self._call = self._open_call(self._metadata)
        self._writing = asyncio.create_task(self._write(self._call))

    async def _retry_after(self, delay_s: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._until(lambda: self._over), delay_s)
        if not self._over:
            self._dial()

    async def _pump(self, tokens: Tokens) -> None:
        try:
            async for token in _without_blocking(tokens):
                self._add(token)
                await self._until(self._may_pump)
                if self._over:
                    return
            self._end_text()
        except (Exception, asyncio.CancelledError) as error:
            self._stop(error)

    async def _write(self, call: Call) -> None:
        while not call.done():
            await self._until(lambda: self._outbox.waiting)
            with self._changing():
                request = self._outbox.take()
            await call.send(request)
            self._spans.wrote(request)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        yield
        self._changed.set()

    def _hang_up(self) -> None:
        self._call.cancel()
        self._writing.cancel()
        if self._pumping:
            self._pumping.cancel()


class AsyncClient:
    """A connection to an Onset server. Make one inside the event loop, and share it between tasks.

    Args:
        target: The server's gRPC address, or a channel of your own, which stays yours to close.
            An http:// or https:// URL goes through the gateway instead.
        api_key: A key or a token, for a server that has keys.
        tls: Without it, gRPC is not encrypted, and https:// trusts the public CAs.
        retries: How often to try again after a refusal for overload or a lost connection.
            Nothing is retried once audio has arrived.
    """

    def __init__(
        self,
        target: str | grpc.aio.Channel = DEFAULT_TARGET,
        *,
        api_key: str | None = None,
        tls: Tls | None = None,
        retries: int = 3,
    ) -> None:
        self._key = tuple(key_metadata(api_key))
        self._own_channel: grpc.aio.Channel | None = None
        self._open_call, self._unary_stub = self._connect(target, tls)
        self._retries = retries
        self._turns: weakref.WeakSet[AsyncTurn] = weakref.WeakSet()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def stream(self, text: str | Tokens, **options: Unpack[Options]) -> AsyncTurn:
        """Starts to speak text, or tokens as they come, from a sync or an async iterable."""
        turn = AsyncTurn(self._open_call, text, options, self._retries, self._key)
        self._turns.add(turn)
        return turn

    async def synthesize(self, text: str, **options: Unpack[Options]) -> Speech:
        """Returns the whole turn at once."""
        request = pb.SynthesizeRequest(config=make_config(options), text=text)
        method = self._unary_stub.Synthesize
        with unary_turn([*self._key, *make_metadata(request.config)]) as metadata:
            return read_speech(await self._unary(lambda: method(request, metadata=tuple(metadata))))

    async def voices(self) -> list[Voice]:
        """The voices that this client may use, the default first."""
        method, request = self._unary_stub.ListVoices, pb.ListVoicesRequest()
        return read_voices(await self._unary(lambda: method(request, metadata=self._key)))

    async def close(self) -> None:
        """Fails the turns that are still open, and disconnects."""
        for turn in self._turns:
            turn._stop(client_closed())
        if self._own_channel:
            await self._own_channel.close()

    def _connect(
        self, target: str | grpc.aio.Channel, tls: Tls | None
    ) -> tuple[OpenCall, UnaryStub]:
        if is_gateway(target):
            from onset._gateway.tasks import AsyncGatewayStub

            gateway = AsyncGatewayStub(str(target), tls)
            return gateway.open_call, gateway
        if isinstance(target, str):
            target = self._own_channel = open_channel(grpc.aio, target, tls)
        else:
            refuse_for_own_channel(tls)
        stub = TextToSpeechServiceStub(target)
        return partial(StreamCall, stub), cast("TextToSpeechServiceAsyncStub", stub)

    async def _unary(self, call: Callable[[], Awaitable[Response]]) -> Response:
        retries = Retries(self._retries)
        while True:
            try:
                return await call()
            except grpc.RpcError as error:
                await asyncio.sleep(retries.delay_after(OnsetError.from_rpc_error(error)))
            except OnsetError as error:
                await asyncio.sleep(retries.delay_after(error))


async def _without_blocking(tokens: Tokens) -> AsyncIterator[Token]:
    if isinstance(tokens, AsyncIterable):
        async for token in tokens:
            yield token
    elif isinstance(tokens, Collection):
        for token in tokens:
            yield token
    else:  # A plain iterator may wait on a network, so it is advanced in a thread.
        iterator, end = iter(tokens), object()
        while (item := await asyncio.to_thread(next, iterator, end)) is not end:
            yield cast(Token, item)
