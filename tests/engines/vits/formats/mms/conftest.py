import pytest

from tests.engines.vits.formats.mms.checkpoints import random_model, write_tokenizer, write_weights
from tts_service.engines.registry import load_voice


@pytest.fixture(scope="session")
def mms_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("mms-cache")


@pytest.fixture(scope="session")
def mms_folder(tmp_path_factory):
    """Three speakers, with weight norm named as in Meta's files."""
    folder = write_tokenizer(tmp_path_factory.mktemp("mms-tts-deu", numbered=False), language="deu")
    model = random_model(num_speakers=3, speaker_embedding_size=6, speaking_rate=0.9)
    return write_weights(folder, model, old_names=True)


@pytest.fixture(scope="session")
def mms_voice(mms_folder, mms_cache):
    return load_voice(f"mms:{mms_folder}", mms_cache)
