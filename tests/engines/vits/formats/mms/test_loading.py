"""A checkpoint that cannot be run is refused at load, in one line that names the cause."""

import json
import shutil
import subprocess
import sys

import pytest
from safetensors.torch import load_file, save_file

from tts_service.engines.registry import load_voice
from tts_service.engines.vits.formats.mms.convert import read_network
from tts_service.errors import SetupError


@pytest.fixture
def folder(mms_folder, tmp_path):
    return shutil.copytree(mms_folder, tmp_path / "copy")


def refusal(source, cache_dir):
    with pytest.raises(SetupError) as error:
        load_voice(f"mms:{source}", cache_dir)
    assert "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("model_type", "bark"),
        ("use_stochastic_duration_prediction", False),
        ("hidden_act", "gelu"),
        ("leaky_relu_slope", 0.2),
        ("wavenet_dilation_rate", 2),
        ("ffn_kernel_size", 4),
        ("resblock_kernel_sizes", [3, 4]),
        ("prior_encoder_num_flows", 3),
        ("window_size", None),
        ("upsample_kernel_sizes", [12, 8]),
        ("speaking_rate", 0),
        ("sampling_rate", -1),
    ],
)
def test_a_setting_is_refused_by_name(folder, setting, value):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {setting: value}))
    assert f"its {setting} " in refusal(folder, folder)


@pytest.mark.parametrize("name", ["config.json", "tokenizer_config.json", "vocab.json"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_text("[1]")
    assert f"Cannot use {folder / name}" in refusal(folder, folder)
    (folder / name).unlink()
    assert f"has no {name}" in refusal(folder, folder)


def test_pickled_weights_are_not_read(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    assert "has no model.safetensors. Weights in other formats" in refusal(folder, folder)


def test_damaged_weights(folder):
    path = folder / "model.safetensors"
    weights = {name: values.clone() for name, values in load_file(path).items()}
    del weights["decoder.cond.weight"]
    save_file(weights, path)
    with pytest.raises(ValueError, match=r"no weight decoder\.cond\.weight"):
        read_network(folder)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ValueError, match="cut short"):
        read_network(folder)


def test_a_wrong_source(folder):
    assert "There is no folder" in refusal(folder / "nowhere", folder)
    assert "no speaker 'eve'. It has 0, 1, 2" in refusal(f"{folder}#eve", folder)


@pytest.mark.usefixtures("mms_voice")
def test_a_hub_id_loads_offline_once_downloaded(mms_folder, mms_cache, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "cannot be downloaded" in refusal("makers/tiny", mms_cache)
    repository, commit = tmp_path / "models--makers--tiny", "0" * 40
    shutil.copytree(mms_folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    info = load_voice("mms:makers/tiny", mms_cache).info
    assert (info.name, info.engine, info.languages) == ("tiny", "mms", ("de",))


@pytest.mark.usefixtures("mms_voice")
def test_a_prepared_voice_imports_neither_torch_nor_transformers(mms_folder, mms_cache):
    program = (
        "import sys, pathlib; from tts_service.engines.registry import load_voice;"
        "load_voice(sys.argv[1], pathlib.Path(sys.argv[2]));"
        "print(sorted({'torch', 'transformers'} & sys.modules.keys()))"
    )
    command = [sys.executable, "-c", program, f"mms:{mms_folder}", mms_cache]
    assert subprocess.check_output(command) == b"[]\n"
