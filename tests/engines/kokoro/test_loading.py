import os
import subprocess
import sys

import pytest

from tests.engines.kokoro.folders import model_folder
from tests.engines.speaking import MEDIUM, model_path
from tts_service.engines.kokoro.files import MODEL, REPOSITORY, VOCABULARY
from tts_service.engines.registry import load_voice, parse_spec
from tts_service.errors import SetupError

SPEAKER = "voices/af_heart.bin"


@pytest.fixture
def folder(tmp_path):
    return model_folder(tmp_path / "kokoro", "af_heart", "af_sky")


def refusal(spec, folder):
    with pytest.raises(SetupError) as caught:
        load_voice(spec, folder)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("#af_hart", "no voice 'af_hart'. End it with #NAME, one of: af_heart, af_sky"),
        ("#af_sky+af_hart", "no voice 'af_hart'"),
        ("#af_sky(0)", "the weight of 'af_sky' is '0'"),
        ("#af_sky+ef_dora", "not of one language"),
        ("#jf_alpha", "no language that Onset can read"),
        ("/onnx", "has no voices/af_heart.bin"),
        ("/nowhere", "neither a folder nor a hub id"),
    ],
)
def test_a_wrong_source_is_explained(folder, ending, words):
    assert words in refusal(f"kokoro:{folder}{ending}", folder)


@pytest.mark.parametrize("name", [MODEL, VOCABULARY, SPEAKER])
@pytest.mark.parametrize("content", [None, b"", b"not what it should be"])
def test_a_missing_or_damaged_file_is_named(folder, name, content):
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_bytes(content)
    expected = "af_heart" if name == SPEAKER else name
    assert expected in refusal(f"kokoro:{folder}", folder)


def test_the_engines_name_alone_is_the_published_model():
    engine, source = parse_spec("es=kokoro#ef_dora")
    assert (engine, source.location, source.variant) == ("kokoro", REPOSITORY, "ef_dora")


def test_another_model_is_refused(folder):
    (folder / MODEL).unlink()
    (folder / MODEL).symlink_to(model_path(MEDIUM))
    assert "is not onnx-community's Kokoro" in refusal(f"kokoro:{folder}", folder)


def test_a_hub_id_works_offline_only_once_it_is_downloaded(tmp_path):
    def find():
        code = (
            "from tts_service.engines.kokoro.files import find_files;"
            "print(find_files('some/kokoro', ['af_heart']).folder)"
        )
        environment = {**os.environ, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert "SetupError: some/kokoro is not a folder, and cannot be downloaded" in find().stderr
    repository, commit = tmp_path / "models--some--kokoro", "a" * 40
    snapshot = model_folder(repository / "snapshots" / commit, "af_heart")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    assert find().stdout.strip() == str(snapshot)
