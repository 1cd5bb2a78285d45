import aiohttp
import grpc
import pytest

from onset._rpc import CHANNEL_OPTIONS
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub


@pytest.fixture
async def channel(server):
    async with grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS) as channel:
        yield channel


@pytest.fixture
def stub(channel):
    return TextToSpeechServiceStub(channel)


@pytest.fixture
async def http(server):
    async with aiohttp.ClientSession(server.http) as session:
        yield session
