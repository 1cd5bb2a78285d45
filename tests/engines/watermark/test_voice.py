"""Which voices are marked, and that marking changes nothing else about a voice."""

import gc
import subprocess
import sys
import weakref
from dataclasses import replace

import numpy as np
import pytest

from tests.engines.omnivoice.profiles import CLONE, CONSENT, TRANSCRIPT, write_clip, write_profile
from tests.engines.speaking import MEDIUM, speak, spoken_words_of, voice_named
from tests.engines.watermark.recordings import marked
from tests.support import tiny_omnivoice, tiny_pocket
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.registry import load_voice
from tts_service.engines.watermark import voice as marking
from tts_service.engines.watermark.voice import watermarked
from tts_service.errors import SetupError

TEXT = "Hello there, and welcome."


def piper(*, is_cloned):
    voice = voice_named(MEDIUM)
    return replace(voice, info=replace(voice.info, is_cloned=is_cloned))


def is_close(ours, expected):
    return len(ours) == len(expected) > 0 and np.abs(ours - expected).max() < 1e-4


@pytest.fixture
def without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "perth", None)
    marking._warn_once.cache_clear()


@pytest.mark.parametrize("is_cloned", [False, True])
@pytest.mark.parametrize("mode", [None, "cloned", "all", "off"])
def test_the_mode_chooses_the_voices_and_no_chunk_or_word_moves(mode, is_cloned):
    voice = piper(is_cloned=is_cloned)
    plain, served = (speak(each, TEXT, seed=1) for each in (voice, watermarked(voice, mode)))
    is_marked = mode == "all" or (is_cloned and mode != "off")
    assert is_close(served.audio, marked(plain.audio) if is_marked else plain.audio)
    assert served.work_items == plain.work_items
    assert [(len(chunk.samples), chunk.alignment) for chunk in served.chunks] == [
        (len(chunk.samples), chunk.alignment) for chunk in plain.chunks
    ]


@pytest.mark.usefixtures("without_the_extra")
def test_without_the_extra_a_cloned_voice_warns_once_and_asking_is_an_error(caplog):
    plain, clone = piper(is_cloned=False), piper(is_cloned=True)
    assert watermarked(plain, None) is plain
    assert watermarked(clone, "off") is clone
    assert not caplog.records
    assert watermarked(clone, None) is watermarked(clone, None) is clone
    (warning,) = caplog.messages
    assert all(part in warning for part in ("no watermark", "pip install", "[watermark]"))
    for mode in "cloned", "all":
        with pytest.raises(SetupError, match=rf"--watermark {mode}.*pip install.*\[watermark\]"):
            watermarked(plain, mode)


@pytest.mark.parametrize("leader", [0, 1])
def test_a_batch_may_mix_voices_and_fail(pocket_specs, tmp_path, monkeypatch, leader):
    inner = [load_voice(spec, tmp_path) for spec in pocket_specs]
    assert inner[0].info.model == inner[1].info.model
    voices = [watermarked(voice, None) for voice in inner]
    jobs = [voice.start(SynthesisInput(spoken_words_of(TEXT), seed=1)) for voice in voices]
    chunks, shared_chunks = {job: [] for job in jobs}, 0
    while kinds := {job: job.upcoming()[0].kind for job in jobs if job.upcoming()}:
        batch = [job for job in kinds if kinds[job] == next(iter(kinds.values()))]
        with monkeypatch.context() as patch:
            patch.setattr(type(inner[0]), "advance", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                voices[leader].advance(batch)
        for job, chunk in zip(batch, voices[leader].advance(batch), strict=True):
            chunks[job].append(chunk)
            shared_chunks += len(batch) > 1 and len(chunk.samples) > 0

    assert shared_chunks
    clone, other = (speak(voice, TEXT, seed=1).audio for voice in inner)
    for job, expected in zip(jobs, (marked(clone, tiny_pocket.SAMPLE_RATE), other), strict=True):
        assert is_close(np.concatenate([chunk.samples for chunk in chunks[job]]), expected)
        assert chunks[job][-1].alignment.length == len(expected)


def test_closing_a_job_closes_the_voices_own():
    job = watermarked(voice_named(MEDIUM), "all").start(SynthesisInput(spoken_words_of(TEXT)))
    job.close()
    assert not job.inner.upcoming()


def test_a_profile_with_any_clip_is_cloned_and_the_last_voice_frees_the_model(tmp_path):
    checkpoint = tiny_omnivoice.build(tmp_path / "tiny")
    design = 'design = "whisper"\n'
    style = f'{CONSENT}[styles.own]\nclip = "clip.wav"\ntranscript = "{TRANSCRIPT}"\n'
    voices = []
    for index, body in enumerate([CLONE, design + style, design]):
        folder = write_profile(tmp_path / str(index), checkpoint, body)
        write_clip(folder / "clip.wav")
        voices.append(load_voice(f"omnivoice:{folder}", tmp_path))
    assert [voice.info.is_cloned for voice in voices] == [True, True, False]
    assert len({voice.model for voice in voices}) == 1
    network = weakref.ref(voices[0].model.network)
    voices.clear()
    gc.collect()
    assert network() is None


def test_marking_and_finding_need_nothing_that_perths_wheel_leaves_undeclared():
    program = (
        "import sys, tts_service.cli.watermark as cli; cli.Detector(); "
        "print(*{'torch', 'perth', 'librosa', 'scipy', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"
