"""The gateway's stub for `Client`."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from websockets.sync.client import ClientConnection, connect

from onset._gateway import wire
from onset.errors import OnsetError
from onset.transport.rpc import Metadata
from onset.transport.security import Tls
from onset.v1 import tts_pb2 as pb


class GatewayCall:
    """One turn on its own WebSocket, with the interface of a sync gRPC call."""

    def __init__(
        self,
        address: wire.GatewayAddress,
        requests: Iterable[pb.StreamSynthesizeRequest],
        metadata: Metadata,
    ) -> None:
        self._socket: Future[ClientConnection | None] = Future()
        """None if the call was cancelled before it had connected."""
        self._over = threading.Event()
        threading.Thread(
            target=self._write, args=(address, requests, metadata), daemon=True
        ).start()

    def __iter__(self) -> Iterator[pb.StreamSynthesizeResponse]:
        decoder = wire.FrameDecoder()
        try:
            socket = self._socket.result()
            while socket and not self._over.is_set():
                with wire.as_onset_errors():
                    response = decoder.decode(socket.recv())
                yield response
                if response.HasField("finished"):
                    return
        finally:
            self.cancel()

    def cancel(self) -> None:
        self._over.set()
        with suppress(InvalidStateError):
            self._socket.set_result(None)

    def _write(
        self,
        address: wire.GatewayAddress,
        requests: Iterable[pb.StreamSynthesizeRequest],
        metadata: Metadata,
    ) -> None:
        """Opens, writes and closes the socket on its own thread, so that no caller blocks."""
        with suppress(InvalidStateError):  # The reader has the socket, or has left.
            try:
                with wire.as_onset_errors(), connect(**address.socket_settings(metadata)) as socket:
                    self._socket.set_result(socket)
                    for request in requests:
                        socket.send(wire.frame(request))
                    self._over.wait()
            except OnsetError as error:
                self._socket.set_exception(error)


class GatewayStub:
    def __init__(self, url: str, tls: Tls | None) -> None:
        self._address = wire.GatewayAddress(url, tls)

    def StreamSynthesize(
        self, requests: Iterable[pb.StreamSynthesizeRequest], metadata: Metadata = ()
    ) -> GatewayCall:
        return GatewayCall(self._address, requests, metadata)

    def Synthesize(
        self, request: pb.SynthesizeRequest, metadata: Metadata = ()
    ) -> pb.SynthesizeResponse:
        return wire.collect(self.StreamSynthesize([wire.whole_turn(request)], metadata))

    def ListVoices(
        self, request: pb.ListVoicesRequest, metadata: Metadata = ()
    ) -> pb.ListVoicesResponse:
        return self._address.list_voices(metadata)
