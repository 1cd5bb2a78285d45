import pytest

from tests.engines.omnivoice.profiles import CLONE, write_clip, write_profile
from tests.support import tiny_omnivoice
from tts_service.engines.registry import load_voice


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return tiny_omnivoice.build(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    cache_dir = tmp_path_factory.mktemp("cache")
    return lambda source: load_voice(f"omnivoice:{source}", cache_dir)


@pytest.fixture(scope="session")
def narrator(tmp_path_factory, checkpoint):
    """The folder of a cloned voice with a designed style."""
    folder = tmp_path_factory.mktemp("voices") / "narrator"
    write_profile(folder, checkpoint, CLONE + '[styles.hushed]\ndesign = "whisper"\n')
    write_clip(folder / "clip.wav")
    return folder


@pytest.fixture(scope="session")
def cloned(load, narrator):
    return load(narrator)


@pytest.fixture(scope="session")
def built_in(load, checkpoint):
    return load(checkpoint)
