"""The detector, and `onset watermark`."""

import re
import sys
import wave
from itertools import count

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import perth_judge
from tests.engines.watermark.recordings import RATE, marked, resampled, write
from tts_service.cli.watermark import command
from tts_service.engines.watermark import perth
from tts_service.engines.watermark.detector import STRETCH_S, Detector
from tts_service.engines.watermark.perth import SAMPLE_RATE


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture
def clip(speech):
    return speech[: 2 * RATE]


def check(path):
    result = CliRunner().invoke(command, [str(path)], catch_exceptions=False)
    return result.exit_code, result.output.strip()


def test_its_score_is_perths(detector, speech):
    plain = resampled(speech, SAMPLE_RATE)
    part = len(plain) // 3
    # Marked in part, so that the score is not clipped, and with a pause, which must not count.
    mixed = np.concatenate([plain[:part], 0 * plain[:part], marked(plain, SAMPLE_RATE)[part:]])
    theirs = perth_judge.score(mixed, SAMPLE_RATE)
    assert 0.1 < theirs < 0.9
    assert detector.score(mixed) == pytest.approx(theirs, abs=1e-3)


def test_it_finds_the_mark_of_perths_own_embedder(detector, clip):
    theirs = perth_judge.watermarker().apply_watermark(resampled(clip, SAMPLE_RATE), SAMPLE_RATE)
    assert detector.score(theirs) > 0.9


@pytest.mark.parametrize("pitch", [50, 100, 425, 440])
def test_a_tone_that_fools_perth_is_not_marked(detector, pitch):
    tone = np.sin(2 * np.pi * pitch * np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE)
    tone = (np.rint(0.2 * tone * 32767) / 32767).astype(np.float32)
    assert detector.score(tone) < 0.5 < perth_judge.score(tone, SAMPLE_RATE)


def test_it_reads_only_a_little_ahead(detector):
    seconds = count(1)
    endless = (np.zeros(SAMPLE_RATE, np.float32) for _ in seconds)
    stretches = detector.scan(endless)
    assert [next(stretches).end_s for _ in range(2)] == [STRETCH_S, 2 * STRETCH_S]
    assert next(seconds) < 3 * STRETCH_S


@pytest.mark.parametrize(
    ("suffix", "codec", "rate", "layout"),
    [
        ("wav", "pcm_mulaw", 8_000, "mono"),
        ("wav", "pcm_s24le", 96_000, "5.1"),
        ("flac", "flac", 44_100, "stereo"),
        ("mp3", "mp3", 44_100, "stereo"),
        ("m4a", "aac", 48_000, "stereo"),
        ("webm", "libopus", 48_000, "mono"),
        ("aiff", "pcm_s16be", 16_000, "mono"),
        ("wma", "wmav2", 44_100, "stereo"),
    ],
)
def test_common_files(tmp_path, clip, suffix, codec, rate, layout):
    path = tmp_path / f"a.{suffix}"
    status, output = check(write(path, marked(clip), codec, rate, layout))
    assert (status, output[:14]) == (0, "Marked (score ")
    assert check(write(path, clip, codec, rate, layout)) == (1, "Not marked (score 0.00)")


def test_it_says_where_and_passes_over_silence(tmp_path, speech):
    plain = np.resize(speech, STRETCH_S * RATE)
    path = write(tmp_path / "a.wav", np.concatenate([0 * plain, plain, marked(plain), plain]))
    status, output = check(path)
    assert status == 0
    assert re.fullmatch(r"Marked in part \(score [\d.]+\): 0:00:20 to 0:00:30", output)


@pytest.mark.parametrize("start_s", [1, 8, 15.5])
def test_it_finds_one_marked_turn_in_a_phone_call(tmp_path, speech, start_s):
    call, turn = np.resize(speech, 20 * RATE), slice(int(start_s * RATE), int((start_s + 4) * RATE))
    assert check(write(tmp_path / "a.wav", call, "pcm_mulaw", 8_000))[0] == 1
    call[turn] = marked(call[turn])
    status, output = check(write(tmp_path / "a.wav", call, "pcm_mulaw", 8_000))
    assert (status, output[:6]) == (0, "Marked")


def test_files_that_were_joined_or_cut_short(tmp_path, clip):
    first = write(tmp_path / "a.mp3", marked(clip), "mp3").read_bytes()
    second = write(tmp_path / "b.mp3", marked(clip), "mp3", 44_100, "stereo").read_bytes()
    whole = write(tmp_path / "c.flac", marked(clip), "flac").read_bytes()
    for content in first + second, whole[: len(whole) * 3 // 4]:
        (tmp_path / "file").write_bytes(content)
        assert check(tmp_path / "file")[0] == 0


def test_many_channels_and_a_tag_that_is_not_utf8(tmp_path, clip):
    path = tmp_path / "a.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((9, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.repeat(marked(clip) * 32767, 9).astype("<i2").tobytes())
    content, tag = path.read_bytes(), b"LIST\x12\0\0\0INFOINAM\6\0\0\0caf\xe9!\0"
    path.write_bytes(content.replace(b"data", tag + b"data", 1))
    assert check(path)[0] == 0


def test_what_it_cannot_judge_is_an_error_that_names_the_cause(tmp_path, clip):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("Not a sound.\n" * 100)
    write(tmp_path / "good.wav", marked(clip))
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile good.wav\n")
    write(tmp_path / "silent.wav", 0 * clip)
    write(tmp_path / "short.wav", clip[:100])
    write(tmp_path / "nan.wav", clip * np.nan, "pcm_f32le")
    causes = {
        "absent.wav": "No such file",
        "": "Is a directory",
        **dict.fromkeys(["empty.wav", "text.mp3", "list.wav"], "is not audio"),
        **dict.fromkeys(["silent.wav", "short.wav"], "too little to tell"),
        "nan.wav": "not numbers",
    }
    for name, cause in causes.items():
        status, output = check(tmp_path / name)
        assert status == 2
        assert cause in output
        assert str(tmp_path / name) in output


def test_a_missing_extra_or_checkpoint_is_not_taken_for_a_verdict(tmp_path, clip, monkeypatch):
    path = write(tmp_path / "a.wav", clip)
    monkeypatch.setattr(perth, "_CHECKPOINT", "absent")
    status, output = check(path)
    assert (status, output[-25:]) == (2, "Reinstall resemble-perth.")
    monkeypatch.setitem(sys.modules, "perth", None)
    status, output = check(path)
    assert status == 2
    assert re.search(r"pip install.*\[watermark\]", output)
