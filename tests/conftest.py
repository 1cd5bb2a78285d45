import aiohttp
import grpc
import pytest
from hypothesis import HealthCheck, settings

from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.never_full import admit_every_turn
from tests.support.servers import running_server
from tts_service.engines.registry import DEFAULT_VOICE

# The deadline and the too_slow check both measure time, and would fail on a busy machine.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    """The default voice and a second one, with default settings and no admission control."""
    second = next(v for v in ("en_US-john-medium", "en_US-ljspeech-medium") if v != DEFAULT_VOICE)
    with running_server("--voice", DEFAULT_VOICE, "--voice", second) as running:
        yield running


@pytest.fixture
def never_full(monkeypatch):
    """Turns off admission control for a service that runs in the test's own process."""
    admit_every_turn(monkeypatch.setattr)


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


@pytest.fixture(scope="module")
def one_torch_thread():
    """For networks so small that more threads would only wait for each other."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
