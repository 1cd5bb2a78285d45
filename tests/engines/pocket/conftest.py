import pytest

from benchmarks.random_pocket import write_profile
from tests.support import tiny_pocket
from tts_service.engines.registry import load_voice


@pytest.fixture(scope="module", autouse=True)
def _one_thread(one_torch_thread):
    pass


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return tiny_pocket.build(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    cache_dir = tmp_path_factory.mktemp("cache")
    return lambda source, placement=None: load_voice(f"pocket:{source}", cache_dir, placement)


@pytest.fixture(scope="session")
def profiles(tmp_path_factory, checkpoint):
    """The folders of two cloned voices, whose prefixes differ in length."""
    folder = tmp_path_factory.mktemp("voices")
    return write_profile(folder / "ann", checkpoint, 2), write_profile(
        folder / "bo", checkpoint, 1, 1
    )


@pytest.fixture(scope="session")
def ann(load, profiles):
    return load(profiles[0])


@pytest.fixture(scope="session")
def bo(load, profiles):
    return load(profiles[1])
