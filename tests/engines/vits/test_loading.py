"""Voices load from every kind of spec, and each failure is one line that names its cause."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.engines.speaking import cache_for, speak, voice_named
from tests.support.random_voices import random_voice, with_config
from tests.support.servers import ONSET
from tts_service.engines.common import store
from tts_service.engines.registry import load_voice, parse_spec
from tts_service.engines.source import VoiceSource
from tts_service.engines.vits.entry import SHELF
from tts_service.engines.vits.formats.piper.config import read_config
from tts_service.errors import SetupError

RUNTIME = "native"


def refusal(spec, cache_dir):
    with pytest.raises(SetupError) as error:
        load_voice(str(spec), cache_dir)
    assert "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("spec", "source"),
    [
        ("en_US-amy-low", VoiceSource("en_US-amy-low")),
        ("amy=piper:en_US-amy-low#2", VoiceSource("en_US-amy-low", "amy", "2")),
        ("./a=b/c:d#e/f.onnx", VoiceSource("./a=b/c:d#e/f.onnx")),
        ("my voice=/v/epoch=9.onnx#p 1", VoiceSource("/v/epoch=9.onnx", "my voice", "p 1")),
    ],
)
def test_specs(spec, source):
    assert parse_spec(spec) == ("piper", source)


@pytest.mark.parametrize("spec", ["{}/x_low.onnx", "{}/x_low.onnx.json", "piper:{}"])
def test_a_path_names_the_model_its_config_or_its_folder(tmp_path, spec):
    for suffix in ("", ".json"):
        shutil.copy(f"{random_voice('x_low')}{suffix}", tmp_path)
    info = load_voice(spec.format(tmp_path), cache_for("x_low")).info
    assert (info.name, info.sample_rate, info.languages) == ("x_low", 16_000, ("en-US",))


@pytest.mark.parametrize(("suffix", "variant"), [("ada", "ada"), ("2", "2"), ("0", "ada")])
def test_a_spec_renames_the_voice_and_picks_its_default_speaker(suffix, variant):
    voice = load_voice(f"host={random_voice('speakers')}#{suffix}", cache_for("speakers"))
    expected = speak(voice_named("speakers"), "Hi.", variant=variant, seed=1).audio
    assert voice.info.name == "host"
    assert np.array_equal(speak(voice, "Hi.", seed=1).audio, expected)


def test_unnamed_speakers_go_by_their_ids(tmp_path):
    model = with_config(random_voice("speakers"), tmp_path, speaker_id_map={})
    assert list(read_config(model.with_suffix(".onnx.json")).speakers) == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("", "names no voice"),
        ("name=", "names no voice"),
        ("acme:thing", "no engine 'acme'"),
        ("missing.onnx", "no voice model at missing.onnx"),
        ("{tmp}", "holds 0 .onnx models"),
        ("{speakers}#eve", "no speaker 'eve'. It has ada, 2, speaker2, bo"),
        ("{x_low}#1", "It has only one"),
    ],
)
def test_a_wrong_spec(tmp_path, spec, cause):
    models = {kind: random_voice(kind) for kind in ("speakers", "x_low")}
    assert cause in refusal(spec.format(tmp=tmp_path, **models), tmp_path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"phoneme_type": "pinyin"}, "phoneme type is 'pinyin'"),
        ({"espeak": {"voice": "zz"}}, "espeak has no voice 'zz'"),
        ({"espeak": {}}, "lacks 'voice'"),
        ({"audio": {"sample_rate": 0}}, "sample_rate"),
        ({"inference": {"length_scale": float("nan")}}, "length_scale"),
        ({"phoneme_id_map": {"a": [1]}}, "lacks '^'"),
        ({"phoneme_id_map": []}, "x_low.onnx.json"),
    ],
)
def test_a_bad_config(tmp_path, changes, cause):
    assert cause in refusal(with_config(random_voice("x_low"), tmp_path, **changes), tmp_path)


def test_a_config_that_is_not_json_or_not_there(tmp_path):
    model = with_config(random_voice("x_low"), tmp_path)
    model.with_suffix(".onnx.json").write_bytes(b"\xff<html>")
    assert "Cannot use the voice's config" in refusal(model, tmp_path)
    model.with_suffix(".onnx.json").unlink()
    assert "needs its config beside it" in refusal(model, tmp_path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        # A fork of Piper, with the same weights under the same names and another activation.
        (lambda data: data.replace(b'"\x04Relu', b'"\x04Tanh'), "not the standard VITS network"),
    ],
    ids=["truncated", "forked"],
)
def test_a_broken_model_is_refused_and_leaves_no_entry(tmp_path, damage, cause):
    model = with_config(random_voice("x_low"), tmp_path)
    data = damage(model.read_bytes())
    model.unlink()
    model.write_bytes(data)
    assert cause in refusal(model, tmp_path / "cache")
    assert not list((tmp_path / "cache").rglob("*.program"))


def test_an_unwritable_cache(tmp_path):
    (tmp_path / "file").touch()
    assert "Cannot write to the cache" in refusal(random_voice("x_low"), tmp_path / "file/cache")


def test_two_processes_prepare_one_voice_at_once_and_neither_imports_torch(tmp_path):
    program = (
        "import sys, pathlib; from tts_service.engines.registry import load_voice;"
        "load_voice(sys.argv[1], pathlib.Path('cache'));"
        "print(sorted({'torch', 'onnx'} & sys.modules.keys()))"
    )
    model = random_voice("x_low")
    (tmp_path / "numpy.py").write_text("raise ImportError('the working folder is on the path')")
    commands = [
        [sys.executable, "-P", "-c", program, model],
        [ONSET, "voices", "fetch", "--cache-dir", "cache", model],
    ]
    processes = [subprocess.Popen(c, cwd=tmp_path, stdout=subprocess.PIPE) for c in commands]
    assert [process.communicate()[0] for process in processes] == [b"[]\n", b"x_low is ready.\n"]
    assert len(list(tmp_path.rglob("decoder.program"))) == 1


@pytest.mark.parametrize("damaged", ["flow.program", "calibration.json", "checksums"])
@pytest.mark.parametrize("damage", [lambda p: p.write_bytes(b"\xff"), lambda p: p.unlink()])
def test_a_damaged_entry_is_rebuilt_and_a_sound_one_is_not(tmp_path, damaged, damage):
    voice_named("x_low")
    sources = [random_voice("x_low"), random_voice("x_low").with_suffix(".onnx.json")]
    original = store.find_or_build(cache_for("x_low"), SHELF, sources, RUNTIME, pytest.fail)
    builds = []

    def build(folder):
        builds.append(shutil.copytree(original, folder, dirs_exist_ok=True))

    folder = store.find_or_build(tmp_path, SHELF, sources, RUNTIME, build)
    store.find_or_build(tmp_path, SHELF, sources, RUNTIME, build)
    assert len(builds) == 1
    damage(folder / damaged)
    store.find_or_build(tmp_path, SHELF, sources, RUNTIME, build)
    assert (folder / damaged).read_bytes() == (original / damaged).read_bytes()
