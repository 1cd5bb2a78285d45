"""The service as a user of the generated stubs sees it."""

import asyncio
from dataclasses import dataclass

import grpc
import numpy as np
from google.rpc import error_details_pb2, status_pb2

from onset.transport.rpc import StreamCall
from onset.v1 import tts_pb2 as pb
from tests.support.waiting import PATIENCE_S

Request = pb.StreamSynthesizeRequest
SENTENCE = "The ferry leaves at noon, so please be at the harbor a little before that."


def samples_of(pcm):
    return np.frombuffer(pcm, "<i2") / 32768


async def synthesize(stub, text, **config):
    return await stub.Synthesize(pb.SynthesizeRequest(text=text, config=config))


@dataclass
class Failure:
    code: grpc.StatusCode
    reason: str
    message: str
    retry_after_s: float | None


async def failure_of(call):
    """Reads the status of a unary call from the wire, without the client library's help."""
    try:
        await call
    except grpc.aio.AioRpcError as error:
        status = status_pb2.Status.FromString(error.trailing_metadata()["grpc-status-details-bin"])
        info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
        assert any(detail.Unpack(info) for detail in status.details)
        may_retry = any(detail.Unpack(retry) for detail in status.details)
        delay = retry.retry_delay.ToTimedelta().total_seconds() if may_retry else None
        return Failure(error.code(), info.reason, error.details(), delay)
    raise AssertionError("the call succeeded")


class Stream:
    """A StreamSynthesize call that keeps what it has read."""

    def __init__(self, stub):
        self.call = StreamCall(stub)
        self.responses = []
        self._reading = aiter(self.call)

    @classmethod
    async def open(cls, stub, text="", end=False, **config):
        stream = cls(stub)
        await stream.send(config=config, text=text, end=end)
        return stream

    async def send(self, **fields):
        await self.call.send(Request(**fields))

    async def read_until(self, kind):
        async with asyncio.timeout(PATIENCE_S):
            async for response in self._reading:
                self.responses.append(response)
                if response.HasField(kind):
                    return getattr(response, kind)
        raise AssertionError(f"the stream ended without {kind}")

    def all(self, kind):
        return [getattr(each, kind) for each in self.responses if each.HasField(kind)]

    @property
    def kinds(self):
        return [response.WhichOneof("event") for response in self.responses]

    @property
    def audio(self):
        return b"".join(chunk.data for chunk in self.all("audio"))


async def streamed(stub, text, **config):
    stream = await Stream.open(stub, text, end=True, **config)
    await stream.read_until("finished")
    return stream
