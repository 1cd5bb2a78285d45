"""A real gRPC server that misbehaves on cue, as the real service does only by chance."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import grpc
from google.rpc import error_details_pb2, status_pb2

from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import (
    TextToSpeechServiceServicer,
    add_TextToSpeechServiceServicer_to_server,
)

Response = pb.StreamSynthesizeResponse
STARTED = Response(started=pb.TurnInfo(encoding="AUDIO_ENCODING_PCM_S16LE", sample_rate_hz=8000))
SEGMENT = Response(segment=pb.Segment(text="Hi.", text_end=3, end_ms=10))
AUDIO = Response(audio=pb.AudioChunk(data=b"\1\0" * 80, end_ms=10))
FINISHED = Response(finished=pb.TurnSummary(audio_ms=10))
WHOLE_TURN = (STARTED, SEGMENT, AUDIO, FINISHED)
# Every client must spell the header alike, or a balancer would split the key's turns.
ORDERING_KEY, ORDERING_HEADER = "call/7 (é)+~", "call%2F7%20%28%C3%A9%29%2B~"


def trailers(reason, retry_ms=None):
    status = status_pb2.Status()
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason))
    if retry_ms is not None:
        retry = error_details_pb2.RetryInfo()
        retry.retry_delay.FromMilliseconds(retry_ms)
        status.details.add().Pack(retry)
    return (("grpc-status-details-bin", status.SerializeToString()),)


@dataclass(frozen=True)
class Script:
    """One call's behaviour: read all text (or `read_chars`), send `responses`, then any `code`."""

    responses: tuple = WHOLE_TURN
    code: grpc.StatusCode | None = None
    trailers: tuple = ()
    read_chars: int | None = None


def overloaded(retry_ms=0, **settings):
    code = grpc.StatusCode.RESOURCE_EXHAUSTED
    return Script((), code, trailers("OVERLOADED", retry_ms), **settings)


@dataclass
class Call:
    metadata: dict
    began: float = field(default_factory=time.monotonic)
    requests: list = field(default_factory=list)

    @property
    def text(self):
        """With a bar for each flush."""
        return "".join(request.text + "|" * request.flush for request in self.requests)


class Scripted(TextToSpeechServiceServicer):
    """Each call follows the next script. The last one repeats."""

    def __init__(self, scripts):
        self.scripts = scripts
        self.calls = []

    def StreamSynthesize(self, requests, context):
        script, call = self._begin(context)
        for request in requests:
            call.requests.append(request)
            if request.end or (script.read_chars or 2**32) <= len(call.text):
                break
        yield from script.responses
        self._end(script, context)

    def Synthesize(self, request, context):
        self._end(self._begin(context)[0], context)
        return pb.SynthesizeResponse(audio=bytes(5 * 2**20), info=STARTED.started)

    def _begin(self, context):
        script = self.scripts[min(len(self.calls), len(self.scripts) - 1)]
        self.calls.append(call := Call(dict(context.invocation_metadata())))
        return script, call

    def _end(self, script, context):
        if script.code:
            context.set_trailing_metadata(script.trailers)
            context.abort(script.code, "as scripted")


@contextmanager
def scripted_server(*scripts):
    servicer = Scripted(scripts)
    server = grpc.server(ThreadPoolExecutor(4))
    add_TextToSpeechServiceServicer_to_server(servicer, server)
    servicer.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield servicer
    finally:
        server.stop(None).wait()
