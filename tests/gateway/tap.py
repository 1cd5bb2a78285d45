"""A gRPC hop between the gateway and the real service. It records calls, and can fail them."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import grpc
from google.rpc import error_details_pb2, status_pb2

from onset.errors import OnsetError
from onset.transport.rpc import StreamCall, channel_options
from onset.v1 import tts_pb2, tts_pb2_grpc
from tests.support.waiting import wait_until


@dataclass
class Call:
    metadata: dict
    requests: list = field(default_factory=list)
    segments: list = field(default_factory=list)
    audio: bytearray = field(default_factory=bytearray)
    audio_ms: int = 0
    is_finished: bool = False
    over: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def config(self):
        return self.requests[0].config

    @property
    def text(self):
        return "".join(request.text for request in self.requests)


class Tap(tts_pb2_grpc.TextToSpeechServiceServicer):
    def __init__(self, service):
        self.address = None
        self.calls = []
        self.fail_before_audio = None
        self.fail_after_audio = None
        self.stall_after_ms = None
        self.answer_after_characters = 0
        self.seed = None
        """Given to every turn. Vendors' clients send none."""
        self.voices = None
        """Listed instead of the service's own."""
        self._service = service

    async def ListVoices(self, request, context):
        if self.voices:
            return tts_pb2.ListVoicesResponse(voices=self.voices)
        return await self._service.ListVoices(request)

    async def StreamSynthesize(self, requests, context):
        call = Call(dict(context.invocation_metadata()))
        self.calls.append(call)
        onward = StreamCall(self._service)
        forwarding = asyncio.create_task(_forward(requests, onward, call, self.seed))
        try:
            await wait_until(lambda: len(call.text) >= self.answer_after_characters)
            async for event in onward:
                if self.fail_before_audio and event.HasField("audio"):
                    raise self.fail_before_audio
                if event.HasField("segment"):
                    call.segments.append(event.segment)
                call.audio += event.audio.data
                await context.write(event)
                call.audio_ms = max(call.audio_ms, event.audio.end_ms)
                call.is_finished = event.HasField("finished")
                if self.fail_after_audio and call.audio_ms:
                    raise self.fail_after_audio
                if self.stall_after_ms and call.audio_ms > self.stall_after_ms:
                    await asyncio.Event().wait()  # Only a cancel ends the call now.
        except OnsetError as error:
            await _abort(context, error)
        except grpc.aio.InternalError:
            pass  # A blocked write found the call cancelled.
        finally:
            forwarding.cancel()
            onward.cancel()
            call.over.set()


async def _forward(requests, onward, call, seed):
    async for request in requests:
        if seed is not None and request.HasField("config"):
            request.config.seed = seed
        call.requests.append(request)
        await onward.send(request)


async def _abort(context, error):
    status = status_pb2.Status(code=error.code.value[0], message=error.message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason))
    if error.retry_after_s:
        delay = timedelta(seconds=error.retry_after_s)
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=delay))
    trailers = (("grpc-status-details-bin", status.SerializeToString()),)
    await context.abort(error.code, error.message, trailers)


@asynccontextmanager
async def tapping(target):
    async with grpc.aio.insecure_channel(target, channel_options(target)) as channel:
        tap = Tap(tts_pb2_grpc.TextToSpeechServiceStub(channel))
        server = grpc.aio.server()
        tts_pb2_grpc.add_TextToSpeechServiceServicer_to_server(tap, server)
        tap.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        await server.start()
        try:
            yield tap
        finally:
            await server.stop(None)
