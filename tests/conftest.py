import pytest
from hypothesis import settings

from tests.servers import running_server
from tts_service.engines.registry import DEFAULT_VOICE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    """The default voice and a second one, with every setting at its default."""
    second = next(v for v in ("en_US-john-medium", "en_US-ljspeech-medium") if v != DEFAULT_VOICE)
    with running_server("--voice", DEFAULT_VOICE, "--voice", second) as running:
        yield running
