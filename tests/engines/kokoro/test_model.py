"""The real model with a blank style. tests/interop/test_kokoro.py has the real voices."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.engines.kokoro.folders import model_folder
from tests.engines.speaking import speak
from tts_service.engines.kokoro import job
from tts_service.engines.kokoro.files import MODEL
from tts_service.engines.kokoro.graphs import GOALS, WAVEFORM
from tts_service.engines.kokoro.partition import cut
from tts_service.engines.kokoro.tempo import retime
from tts_service.engines.placement import Placement
from tts_service.engines.registry import load_voice
from tts_service.text.types import SpokenWord

RATE = 24_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return model_folder(tmp_path_factory.mktemp("kokoro"), "af_heart", "bm_x", "ef_x", "jf_x")


@pytest.fixture(scope="module")
def voice(folder):
    return load_voice(f"kokoro:{folder}", folder)


def run_plainly(model, tensors):
    """Without fusions, which change the rounding and cannot reach across a cut."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    made = session.run(None, {each.name: tensors[each.name] for each in session.get_inputs()})
    return tensors | {each.name: made[n] for n, each in enumerate(session.get_outputs())}


def test_the_stages_give_exactly_what_the_whole_graph_gives(folder):
    model = onnx.load(folder / MODEL)
    tensors = {
        "input_ids": np.array([[0, 52, 156, 86, 61, 4, 0]]),
        "style": np.zeros((1, 256), np.float32),
        "speed": np.ones(1, np.float32),
    }
    whole = run_plainly(model, tensors)[WAVEFORM]
    for stage in cut(model, GOALS):
        tensors = run_plainly(stage, tensors)
    assert whole.any()
    assert np.array_equal(tensors[WAVEFORM], whole)


def test_every_seed_gives_the_same_speech(voice):
    first, second = (speak(voice, "Yes.", seed=seed).audio for seed in (1, None))
    assert np.array_equal(first, second)
    assert voice.info.takes_seed
    assert not voice.info.takes_variation


def test_a_long_clause_is_said_in_parts_under_one_alignment(voice, monkeypatch):
    monkeypatch.setattr(job, "MAX_TOKENS", 16)
    take = speak(voice, "Many green apples fall down.")
    sizes = [work_item.size for work_item in take.work_items if work_item.kind == "stage 0"]
    edges = np.ravel(take.alignment.word_spans)
    assert len(sizes) > 1
    assert max(sizes) <= 16
    assert take.alignment.length == len(take.audio) >= edges[-1]
    assert len(edges) == 10
    assert (np.diff(edges) >= 0).all()
    assert (np.diff(edges)[::2] > 0.1 * RATE).all()


def test_nothing_to_say_is_a_moment_of_silence(voice):
    take = speak(voice, (SpokenWord(""), SpokenWord("", ".")))
    assert take.alignment.length == len(take.audio) > 0
    assert len(take.alignment.word_spans) == 2
    assert not take.audio.any()


def test_a_voice_offers_the_speakers_of_its_own_language(voice, folder):
    british = load_voice(f"kokoro:{folder}#bm_x", folder)
    spanish = load_voice(f"es=kokoro:{folder}#ef_x", folder)
    assert (voice.info.name, voice.info.variants) == ("kokoro", ("af_heart", "bm_x"))
    assert (voice.info.languages, british.info.languages) == (
        ("en-US", "en-GB"),
        ("en-GB", "en-US"),
    )
    assert british.speakers[""] is british.speakers["bm_x"]
    assert (spanish.info.name, spanish.info.variants) == ("es", ("ef_x",))
    assert spanish.graphs is voice.graphs


@pytest.mark.parametrize("tempo", [0.25 / job.MODEL_SLOWEST, 4 / job.MODEL_FASTEST])
def test_retiming_changes_the_length_and_keeps_the_pitch(tempo):
    tone = np.sin(2 * np.pi * 200 * np.arange(2 * RATE) / RATE).astype(np.float32)
    retimed = retime(tone, tempo, RATE)
    assert len(retimed) == pytest.approx(len(tone) / tempo, rel=0.05)
    assert np.abs(np.fft.rfft(retimed)).argmax() * RATE / len(retimed) == pytest.approx(200, abs=3)


def test_without_its_cuda_provider_it_says_so_and_takes_cpu_slots(folder, monkeypatch, caplog):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert load_voice(f"kokoro:{folder}", folder, Placement("cuda", "torch")).info.device == "cpu"
    assert "onnxruntime-gpu" in caplog.text
