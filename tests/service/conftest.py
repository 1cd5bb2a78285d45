import grpc
import pytest

from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub


@pytest.fixture
async def channel(server):
    async with grpc.aio.insecure_channel(server.grpc) as channel:
        yield channel


@pytest.fixture
def stub(channel):
    return TextToSpeechServiceStub(channel)
