"""The blocking client, which uses threads."""

import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar, Unpack

import grpc

from onset._events import Event, Speech, Voice, read_speech, read_voices
from onset._gateway import is_gateway
from onset._options import Options, make_config, make_metadata
from onset._outbox import Token
from onset._retry import Retries
from onset._turn import BaseTurn
from onset.errors import OnsetError
from onset.transport.rpc import DEFAULT_TARGET, Metadata, client_closed, cut_off
from onset.transport.security import Tls, key_metadata, open_channel, refuse_for_own_channel
from onset.transport.spans import unary_turn
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub

if TYPE_CHECKING:
    from onset._gateway.threads import GatewayStub

Response = TypeVar("Response")
Stub: TypeAlias = "TextToSpeechServiceStub | GatewayStub"


class Turn(BaseTurn):
    """One streamed turn. Iterate over it once; leaving the loop early cancels it.

    Its methods may be called from any thread.
    """

    def __init__(
        self, stub: Stub, text: Iterable[Token], options: Options, retries: int, key: Metadata
    ) -> None:
        if not isinstance(text, Iterable):
            raise TypeError("text is a str or an iterable of str; for async ones use AsyncClient")
        super().__init__(text, options, retries, key)
        self._stub = stub
        self._changed = threading.Condition()
        self._attempt = 0
        self._dial()
        if not self._outbox.ended:
            threading.Thread(target=self._pump, args=(text,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._leave()

    def __iter__(self) -> Iterator[Event]:
        try:
            while not self._over:
                try:
                    yield from self._read()
                    break
                except OnsetError as error:
                    with self._changed:
                        if not self._changed.wait_for(lambda: self._over, self._retry_delay(error)):
                            self._dial()
        except OnsetError as error:
            self._stop(error)
        finally:
            self._leave()
        if self._failure:
            raise self._failure

    def _dial(self) -> None:
        with self._changing():
            self._attempt += 1
            self._outbox.rewind()
            self._spans.opening_call()
            requests = self._write(self._attempt)
            self._call = self._stub.StreamSynthesize(requests, metadata=tuple(self._metadata))

    def _pump(self, tokens: Iterable[Token]) -> None:
        try:
            for token in tokens:
                self._add(token)
                with self._changed:
                    self._changed.wait_for(self._may_pump)
                if self._over:
                    return
            self._end_text()
        except BaseException as error:
            self._stop(error)

    def _write(self, attempt: int) -> Iterator[pb.StreamSynthesizeRequest]:
        def stale() -> bool:
            # Once finished, close our side: behind a proxy, the server waits for that.
            return self._over or self._finished or self._attempt != attempt

        while True:
            with self._changing():
                self._changed.wait_for(lambda: stale() or self._outbox.waiting)
                if stale():
                    return
                request = self._outbox.take()
            yield request
            self._spans.wrote(request)

    def _read(self) -> Iterator[Event]:
        failure = cut_off()
        try:
            for response in self._call:
                for event in self._receive(response):
                    if self._over:
                        return
                    yield event
        except grpc.RpcError as error:
            failure = OnsetError.from_rpc_error(error)
        except OnsetError as error:
            failure = error
        if not self._finished and not self._over:
            raise failure

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._changed:
            yield
            self._changed.notify_all()

    def _hang_up(self) -> None:
        self._call.cancel()


class Client:
    """A connection to an Onset server. Keep one, and share it between threads.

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
        target: str | grpc.Channel = DEFAULT_TARGET,
        *,
        api_key: str | None = None,
        tls: Tls | None = None,
        retries: int = 3,
    ) -> None:
        self._key = tuple(key_metadata(api_key))
        self._own_channel: grpc.Channel | None = None
        self._stub = self._connect(target, tls)
        self._retries = retries
        self._turns: weakref.WeakSet[Turn] = weakref.WeakSet()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def stream(self, text: str | Iterable[Token], **options: Unpack[Options]) -> Turn:
        """Starts to speak text, or tokens as they come. A thread reads the tokens."""
        turn = Turn(self._stub, text, options, self._retries, self._key)
        with self._lock:
            self._turns.add(turn)
        return turn

    def synthesize(self, text: str, **options: Unpack[Options]) -> Speech:
        """Returns the whole turn at once."""
        request = pb.SynthesizeRequest(config=make_config(options), text=text)
        method = self._stub.Synthesize
        with unary_turn([*self._key, *make_metadata(request.config)]) as metadata:
            return read_speech(self._unary(lambda: method(request, metadata=tuple(metadata))))

    def voices(self) -> list[Voice]:
        """The voices that this client may use, the default first."""
        method, request = self._stub.ListVoices, pb.ListVoicesRequest()
        return read_voices(self._unary(lambda: method(request, metadata=self._key)))

    def close(self) -> None:
        """Fails the turns that are still open, and disconnects."""
        with self._lock:
            for turn in self._turns:
                turn._stop(client_closed())
        if self._own_channel:
            self._own_channel.close()

    def _connect(self, target: str | grpc.Channel, tls: Tls | None) -> Stub:
        if is_gateway(target):
            from onset._gateway.threads import GatewayStub

            return GatewayStub(str(target), tls)
        if isinstance(target, str):
            target = self._own_channel = open_channel(grpc, target, tls)
        else:
            refuse_for_own_channel(tls)
        return TextToSpeechServiceStub(target)

    def _unary(self, call: Callable[[], Response]) -> Response:
        retries = Retries(self._retries)
        while True:
            try:
                return call()
            except grpc.RpcError as error:
                time.sleep(retries.delay_after(OnsetError.from_rpc_error(error)))
            except OnsetError as error:
                time.sleep(retries.delay_after(error))
