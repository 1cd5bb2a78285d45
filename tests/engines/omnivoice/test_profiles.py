import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tests.engines.omnivoice.profiles import CLONE, CONSENT, tone, write_clip, write_profile
from tests.support.signal import snr_db
from tts_service.engines.common.clips import read_clip
from tts_service.engines.common.profile import Clone, Design, read_profile
from tts_service.errors import SetupError

ROOT = Path(__file__).parents[3]
DESIGN = 'design = "male"\n'
SHORT_DESIGN = DESIGN + 'transcript = "Hello."\n'


def refusal(load, source):
    with pytest.raises(SetupError) as caught:
        load(source)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_profiles_share_their_model(cloned, built_in):
    assert cloned.model is built_in.model
    assert cloned.info.model == built_in.info.model != ""
    assert (cloned.info.name, cloned.info.variants) == ("narrator", ("hushed",))
    assert (built_in.info.name, built_in.info.variants) == ("tiny", ())
    assert cloned.info.languages[0] == "en-US"
    assert {"de", "ar", "zh"} < set(cloned.info.languages)


def test_a_style_can_be_the_default(load, narrator, cloned):
    voice = load(f"{narrator}/voice.toml#hushed")
    assert voice.info.name == "narrator"
    assert torch.equal(voice.styles[""].prompt.tokens, cloned.styles["hushed"].prompt.tokens)
    assert refusal(load, f"{narrator}#loud") == "narrator has no style 'loud'. It has hushed."


def test_the_seed_picks_a_designed_voice(load, checkpoint, tmp_path):
    styles = f"[styles.same]\n{SHORT_DESIGN}[styles.other]\n{SHORT_DESIGN}seed = 1"
    voice = load(write_profile(tmp_path, checkpoint, SHORT_DESIGN + styles))
    first, same, other = (voice.styles[name].prompt.tokens for name in ("", "same", "other"))
    assert torch.equal(first, same)
    assert not torch.equal(first, other)


def test_paths_are_relative_to_the_profile(load, checkpoint, cloned, tmp_path):
    (tmp_path / "model").symlink_to(checkpoint)
    body = CLONE.replace('"clip.wav"', r"'..\quiet.wav'")
    write_clip(tmp_path / "quiet.wav", level=0.002)
    voice = load(write_profile(tmp_path / "voice", "../model", body))
    assert voice.model is cloned.model
    assert voice.styles[""].gain == pytest.approx(cloned.styles[""].gain, rel=0.05)


def test_the_documented_profiles_are_read(tmp_path):
    manual = (ROOT / "docs/voices.md").read_text(encoding="utf-8")
    kinds = []
    for example in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL):
        (tmp_path / "voice.toml").write_text(example, encoding="utf-8")
        kinds += map(type, read_profile(tmp_path / "voice.toml").styles.values())
    assert kinds == [Clone, Clone, Design]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_saved_on_windows_is_read(tmp_path, encoding):
    text = 'format = 1\nlanguage = "de_DE"\ndesign = "male"\ntranscript = "Grüß dich."'
    (tmp_path / "voice.toml").write_text(text, encoding=encoding, newline="\r\n")
    profile = read_profile(tmp_path / "voice.toml")
    assert (profile.model, profile.language) == ("k2-fsa/OmniVoice", "de-DE")
    assert profile.styles == {"": Design("male", "Grüß dich.")}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "`format` is missing"),
        (b"format = 2\nnovelty = 1", "`format` is 2, but this release reads only 1"),
        (b"format = true", "`format` must be a whole number"),
        (b"format = 1\ndesign = male", "is not valid TOML: Invalid value (at line 2"),
        (b'format = 1\ndesign = "\xe9"', "is not UTF-8"),
        (b'format = 1\ndesign = "male"\nmodel = "./absent"', "`model` cannot be used. There is no"),
    ],
)
def test_a_bad_file_is_refused_by_name(load, tmp_path, content, complaint):
    (tmp_path / "voice.toml").write_bytes(content)
    message = refusal(load, tmp_path)
    assert message.startswith(f"Voice profile {tmp_path}/voice.toml")
    assert complaint in message


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("", "`clip` or `design` must be given"),
        (DESIGN + CLONE, "`clip` or `design` must be given, but not both"),
        (DESIGN + "sede = 1", "`sede` is not a key here"),
        (DESIGN + "seed = -1", "`seed` must be from 0"),
        ("seed = 1\n" + CLONE, "`seed` goes with a design"),
        ("design = 3", "`design` must be text"),
        ('design = "femal"', "`design` is refused by the model"),
        ('design = "male, female"', "`design` is refused by the model"),
        (DESIGN + 'language = "English"', "`language` must be a BCP 47 tag"),
        (SHORT_DESIGN + 'language = "tlh"', "`language` is tlh, which OmniVoice lacks"),
        (DESIGN + 'language = "de"', "`transcript` is missing"),
        (DESIGN + f'transcript = "{"word " * 200}"', "`transcript` takes more than 20 seconds"),
        ('clip = "clip.wav"\n' + CONSENT, "`transcript` is missing"),
        ('clip = "clip.wav"\ntranscript = " "\n' + CONSENT, "`transcript` is empty"),
        (
            CLONE.replace("sounds", "word " * 200),
            "`transcript` does not fit the clip's 2.0 seconds",
        ),
        (CLONE.replace("clip.wav", r"clips\new.wav"), "`clip` is not a path"),
        (CLONE.replace(CONSENT, ""), "`consent` is missing"),
        (DESIGN + "[styles.sad]\n" + CLONE.replace(CONSENT, ""), "`consent` is missing"),
        (CLONE.replace(CONSENT, "consent = true"), "`consent` must be a table"),
        (CLONE.replace("A test tone", ""), "`consent.speaker` is empty"),
        (CLONE.replace("2026-03-14", '"today"'), "`consent.date` must be a date"),
        (CLONE + 'language = "en"', "`consent.language` is not a key here"),
        (DESIGN + 'styles = ["sad"]', "`styles` must be a table"),
        (DESIGN + '[styles."a#b"]\n' + DESIGN, "`styles` has the name 'a#b'"),
        (DESIGN + "[styles.sad]\nmodel = 'x'", "`styles.sad.model` is not a key here"),
        (CLONE + '[styles.sad]\ndesign = "sad"', "`styles.sad.design` is refused"),
    ],
)
def test_a_bad_field_is_refused_by_name(load, checkpoint, tmp_path, body, complaint):
    write_clip(write_profile(tmp_path, checkpoint, body) / "clip.wav")
    assert refusal(load, tmp_path).startswith(f"Voice profile {tmp_path}/voice.toml: {complaint}")


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        (lambda path: None, "cannot be read: No such file"),
        (Path.mkdir, "cannot be read: Is a directory"),
        (Path.touch, "is not audio"),
        (lambda path: path.write_text("ffconcat version 1.0\nfile other.wav\n"), "is not audio"),
        (lambda path: write_clip(path, seconds=0.3), "must last from 1 to 20 seconds"),
        (lambda path: write_clip(path, seconds=25), "must last from 1 to 20 seconds"),
        (lambda path: write_clip(path, level=0), "is silent"),
        (lambda path: write_clip(path, level=np.nan), "holds samples that are not numbers"),
    ],
)
def test_a_bad_clip_is_refused_by_name(load, checkpoint, tmp_path, write, complaint):
    write_clip(tmp_path / "other.wav")
    write(write_profile(tmp_path, checkpoint, CLONE) / "clip.wav")
    assert f"`clip` ({tmp_path}/clip.wav) {complaint}" in refusal(load, tmp_path)


@pytest.mark.parametrize(
    ("suffix", "codec", "rate", "layout"),
    [
        ("wav", "pcm_s24le", 44_100, "stereo"),
        ("wav", "pcm_mulaw", 8_000, "mono"),
        ("flac", "flac", 16_000, "mono"),
        ("mp3", "libmp3lame", 44_100, "stereo"),
        ("m4a", "aac", 48_000, "stereo"),
        ("ogg", "libopus", 48_000, "mono"),
        ("webm", "libopus", 48_000, "mono"),
        ("aiff", "pcm_s16be", 22_050, "mono"),
    ],
)
def test_clips_are_read_in_common_formats(tmp_path, suffix, codec, rate, layout):
    clip = read_clip(write_clip(tmp_path / f"clip.{suffix}", codec, rate, layout))
    assert snr_db(tone(), clip) > 15


@pytest.mark.parametrize("part", [".", "audio_tokenizer"])
def test_pickled_weights_are_not_loaded(load, checkpoint, tmp_path, part):
    weights = shutil.copytree(checkpoint, tmp_path / "model") / part / "model.safetensors"
    torch.save(load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.rename(weights.with_name("unrelated.safetensors"))
    assert "Cannot load the model" in refusal(load, tmp_path / "model")


def test_what_is_not_a_model_is_refused(load, checkpoint, tmp_path):
    assert refusal(load, tmp_path / "absent") == f"There is no folder {tmp_path}/absent."
    assert "neither a profile (voice.toml) nor a model" in refusal(load, tmp_path)
    model = shutil.copytree(checkpoint, tmp_path / "model")
    (model / "model.safetensors").write_text("cut short")
    assert "Cannot load the model" in refusal(load, model)
    (model / "config.json").write_text('{"model_type": "vits"}')
    assert "does not describe an OmniVoice model" in refusal(load, model)
    shutil.rmtree(model / "audio_tokenizer")
    assert "it has no audio_tokenizer/config.json" in refusal(load, model)


def test_a_downloaded_model_is_found_by_its_hub_id(load, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "cannot be downloaded from" in refusal(load, "makers/Tiny")
    repository, commit = tmp_path / "models--makers--Tiny", "0" * 40
    for folder in ("refs", "snapshots"):
        (repository / folder).mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    (repository / "snapshots" / commit).symlink_to(checkpoint)
    assert load("makers/Tiny").info.name == "Tiny"


def test_a_missing_extra_gives_the_command_that_installs_it(load, checkpoint, monkeypatch):
    monkeypatch.setitem(sys.modules, "omnivoice", None)
    assert refusal(load, checkpoint).endswith(f" -m pip install -e '{ROOT}[omnivoice]'")
