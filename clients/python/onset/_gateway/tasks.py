"""The gateway's stub for `AsyncClient`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect

from onset._gateway import wire
from onset.errors import OnsetError
from onset.transport.rpc import Metadata
from onset.transport.security import Tls
from onset.v1 import tts_pb2 as pb


class AsyncGatewayCall:
    """One turn on its own WebSocket, with the interface and guarantees of `StreamCall`."""

    def __init__(self, address: wire.GatewayAddress, metadata: Metadata) -> None:
        self._socket: ClientConnection | None = None
        self._refusal: OnsetError | None = None
        self._is_over = False
        self._connecting = asyncio.create_task(self._connect(address, metadata))

    async def send(self, request: pb.StreamSynthesizeRequest) -> None:
        if socket := await self._connected():
            with suppress(OnsetError), wire.as_onset_errors():  # The reader will learn why.
                await socket.send(wire.frame(request))

    def done(self) -> bool:
        return self._is_over

    def cancel(self) -> None:
        self._is_over = True
        self._connecting.cancel()
        if self._socket:
            self._socket.transport.abort()

    async def __aiter__(self) -> AsyncIterator[pb.StreamSynthesizeResponse]:
        decoder = wire.FrameDecoder()
        try:
            socket = await self._connected()
            if self._refusal:
                raise self._refusal
            while socket and not self._is_over:
                with wire.as_onset_errors():
                    response = decoder.decode(await socket.recv())
                yield response
                if response.HasField("finished"):
                    return
        except OnsetError:
            if not self._is_over:
                raise
        finally:
            self.cancel()

    async def _connect(self, address: wire.GatewayAddress, metadata: Metadata) -> None:
        try:
            with wire.as_onset_errors():
                self._socket = await connect(**address.socket_settings(metadata))
        except OnsetError as error:
            self._refusal = error

    async def _connected(self) -> ClientConnection | None:
        if not self._connecting.done():
            await asyncio.wait([self._connecting])
        return self._socket


class AsyncGatewayStub:
    def __init__(self, url: str, tls: Tls | None) -> None:
        self._address = wire.GatewayAddress(url, tls)

    def open_call(self, metadata: Metadata) -> AsyncGatewayCall:
        return AsyncGatewayCall(self._address, metadata)

    async def Synthesize(
        self, request: pb.SynthesizeRequest, metadata: Metadata = ()
    ) -> pb.SynthesizeResponse:
        turn = wire.whole_turn(request)
        call = self.open_call(metadata)
        try:
            await call.send(turn)
            return wire.collect([event async for event in call])
        finally:
            call.cancel()

    async def ListVoices(
        self, request: pb.ListVoicesRequest, metadata: Metadata = ()
    ) -> pb.ListVoicesResponse:
        return await asyncio.to_thread(self._address.list_voices, metadata)
