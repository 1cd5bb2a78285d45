"""The bound on the audio that unary calls hold."""

import asyncio

import grpc
import pytest

import onset
from onset.v1 import tts_pb2 as pb
from tests.support.calls import failure_of, synthesize
from tests.support.servers import running_server
from tests.support.waiting import eventually
from tts_service.rpc.servicer import SERVICE_NAME

SSML = {"text_format": "TEXT_FORMAT_SSML", "sample_rate_hz": 48_000}
BYTES_PER_S = 96_000


@pytest.fixture(scope="module")
def server():
    with running_server("--limit", f"unary_bytes={65 * BYTES_PER_S}") as running:
        yield running


def silence(seconds):
    return '<break time="10s"/>' * (seconds // 10)


async def fits(stub, seconds):
    try:
        response = await synthesize(stub, silence(seconds), **SSML)
    except grpc.RpcError:
        return False
    return len(response.audio) == seconds * BYTES_PER_S


async def test_a_call_over_the_bound_fails_and_frees_what_it_held(stub):
    failure = await failure_of(synthesize(stub, silence(70), **SSML))
    assert failure.reason == "OVER_LIMIT"
    assert "bytes of audio" in failure.message
    for _ in range(2):
        await eventually(lambda: fits(stub, 60))


async def test_the_bound_holds_across_calls(channel, stub):
    await eventually(lambda: fits(stub, 10))  # Earlier calls have let go of theirs.
    # Called as a stream, so that nothing reads the response.
    request = pb.SynthesizeRequest(text=silence(50), config=SSML).SerializeToString()
    unread = channel.unary_stream(f"/{SERVICE_NAME}/Synthesize")(request)
    await unread.initial_metadata()
    failure = await failure_of(synthesize(stub, silence(20), **SSML))
    assert (failure.reason, failure.retry_after_s) == ("OVERLOADED", 5)
    unread.cancel()
    await eventually(lambda: fits(stub, 20))


async def test_a_response_too_large_for_the_callers_own_channel_is_not_retried(server):
    def call():
        with grpc.insecure_channel(server.grpc) as channel:
            onset.Client(channel).synthesize(silence(50), text_format="ssml", sample_rate_hz=48_000)

    with pytest.raises(onset.OnsetError) as failure:
        await asyncio.to_thread(call)
    assert failure.value.reason == "RESOURCE_EXHAUSTED"
