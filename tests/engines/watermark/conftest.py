import pytest

from benchmarks.random_pocket import write_profile
from tests.engines.speaking import MEDIUM, speak, voice_named
from tests.support import tiny_pocket
from tests.support.calls import SENTENCE


@pytest.fixture(scope="module", autouse=True)
def _one_thread(one_torch_thread):
    pass


@pytest.fixture(scope="session")
def speech():
    """A sentence in a real voice, at 22,050 Hz."""
    return speak(voice_named(MEDIUM), SENTENCE, seed=1).audio


@pytest.fixture(scope="session")
def pocket_specs(tmp_path_factory):
    """A cloned voice and one that is not, of one autoregressive model."""
    folder = tmp_path_factory.mktemp("pocket")
    checkpoint = tiny_pocket.build(folder / "tiny")
    return f"pocket:{write_profile(folder / 'ann', checkpoint, 1)}", f"pocket:{checkpoint}"
