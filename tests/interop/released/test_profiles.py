"""Every field of a format 1 OmniVoice profile takes effect, on a tiny random model."""

import base64
import re
import shutil
import subprocess
import wave

import numpy as np
import pytest

from tests.interop.released.calls import HERE, PATIENT_MS, call, events, metrics, wait_until_empty
from tests.support import tiny_omnivoice
from tests.support.servers import ONSET, running_server


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    folder = shutil.copytree(HERE / "voices", tmp_path_factory.mktemp("profiles") / "voices")
    tiny_omnivoice.build(folder / "model")
    for name, hertz in (("low", 200), ("high", 900)):
        with wave.open(str(folder / "clone" / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, 24_000, 0, "NONE", ""))
            tone = 6_000 * np.sin(2 * np.pi * hertz * np.arange(48_000) / 24_000)
            file.writeframes(tone.astype("<i2").tobytes())
    return folder


@pytest.fixture(scope="module")
def base(voices):
    flags = ("--voice", f"omnivoice:{voices}/clone", "--voice", f"omnivoice:{voices}/design")
    flags += ("--step-table", "10:3,5", "--cache-mb", 0, "--first-audio-ms", PATIENT_MS)
    with running_server(*flags, program=[ONSET]) as server:
        yield server.http


def samples(base, voice):
    turn = events(base, "Hello there.", {"voice": voice, "seed": 1, "steps": 4})
    return np.frombuffer(b"".join(base64.b64decode(each["data"]) for each in turn["audio"]), "<i2")


def test_names_languages_and_styles_are_listed(base):
    clone, design = call(f"{base}/v1/voices").json()["voices"]

    assert (clone["name"], clone["languages"][0]) == ("clone", "en-GB")
    assert (design["name"], design["languages"][0]) == ("design", "en-US")
    assert set(clone["variants"]) == {"same", "clip", "transcript"}
    assert set(design["variants"]) == {"same", "design", "transcript", "seed"}


@pytest.mark.parametrize(
    ("voice", "fields"),
    [("clone", ["clip", "transcript"]), ("design", ["design", "transcript", "seed"])],
)
def test_each_field_changes_the_speech(base, voice, fields):
    plain = samples(base, voice)

    def sounds_the_same(style):
        styled = samples(base, f"{voice}#{style}")
        return len(styled) == len(plain) and np.allclose(styled, plain, rtol=0, atol=4)

    assert plain.any()
    assert [style for style in ("same", *fields) if sounds_the_same(style)] == ["same"]


def test_clone_is_refused_without_consent(voices):
    folder = shutil.copytree(voices / "clone", voices / "unconsented")
    profile = folder / "voice.toml"
    profile.write_text(re.sub(r"\[consent\][^[]*", "", profile.read_text()))

    command = [ONSET, "voices", "fetch", f"omnivoice:{folder}"]
    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 1
    assert "consent" in result.stderr.replace(str(folder), "")


def test_step_table_sets_the_steps_and_their_metric_keeps_its_name(base):
    turn = events(base, "This one is longer. Bye.", {"priority": "batch"})

    def missing_labels():
        found = metrics(base).get("onset_steps_bucket", ())
        return {"voice", "reason"} - {label for sample in found for label in sample.labels}

    assert [segment["steps"] for segment in turn["segment"]] == [5, 3]
    wait_until_empty(missing_labels)
