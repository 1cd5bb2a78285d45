"""Onset's gRPC contract. A call is a turn, so all sessions share one channel."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import grpc

from onset.errors import OnsetError
from onset.transport.rpc import StreamCall
from onset.transport.security import Tls, open_channel
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tts_service.tools.bench.recording import Recording
from tts_service.tools.bench.targets.protocol import Endpoint, Failed, Refused, Target, meanwhile


@asynccontextmanager
async def connect(endpoint: Endpoint) -> AsyncIterator[Target]:
    address = endpoint.address.rpartition("://")[2].rstrip("/")
    tls = endpoint.tls or (Tls() if endpoint.scheme == "grpcs" else None)
    async with open_channel(grpc.aio, address, tls) as channel:
        caller = _Caller(TextToSpeechServiceStub(channel), endpoint)
        yield lambda: nullcontext(caller.speak)


class _Caller:
    def __init__(self, stub: Any, endpoint: Endpoint) -> None:
        self._stub = stub
        self._metadata = tuple(endpoint.headers.items())
        self._config = pb.SynthesisConfig(
            voice=endpoint.voice,
            sentence_pause_ms=endpoint.sentence_pause_ms,
            max_lead_ms=endpoint.max_lead_ms,
        )

    async def speak(self, recording: Recording) -> None:
        try:
            await (self._unary if recording.turn.is_unary else self._stream)(recording)
        except OnsetError as error:
            is_refusal = error.code is grpc.StatusCode.RESOURCE_EXHAUSTED
            raise (Refused if is_refusal else Failed)(error.message) from error

    async def _unary(self, recording: Recording) -> None:
        request = pb.SynthesizeRequest(config=self._config, text=recording.turn.text)
        try:
            response = await self._stub.Synthesize(request, metadata=self._metadata)
        except grpc.RpcError as error:
            raise OnsetError.from_rpc_error(error) from None
        recording.sample_rate = response.info.sample_rate_hz
        await recording.audio(response.audio)

    async def _stream(self, recording: Recording) -> None:
        call = StreamCall(self._stub, self._metadata)
        try:
            async with meanwhile(self._send(call, recording)):
                async for response in call:
                    match response.WhichOneof("event"):
                        case "audio":
                            await recording.audio(response.audio.data)
                        case "segment":
                            recording.segment(response.segment.text_start)
                        case "started":
                            recording.sample_rate = response.started.sample_rate_hz
        finally:
            call.cancel()

    async def _send(self, call: StreamCall, recording: Recording) -> None:
        config: pb.SynthesisConfig | None = self._config
        async for text, is_last in recording.text():
            await call.send(pb.StreamSynthesizeRequest(config=config, text=text, end=is_last))
            config = None
        await call.done_writing()
