"""Our network says what transformers' `VitsModel` says, noise and all."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from transformers import VitsModel, VitsTokenizer

from tests.engines.speaking import speak, spoken_words_of
from tests.engines.vits.formats.mms.checkpoints import random_model, write_tokenizer, write_weights
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.formats.mms.convert import read_network
from tts_service.engines.vits.runtimes.registry import runtime_module
from tts_service.engines.vits.segment import seeded_noise

TEXT = "Die Ferry isn't well-known, so be at the harbor before noon."


@pytest.fixture(autouse=True)
def _fixed_noise(monkeypatch):
    monkeypatch.setattr("tts_service.engines.vits.segment._noise_for", lambda *_: seeded_noise(7))


def assert_same(voice, take, expected):
    """Ours has the voice's gain, and may have lost some silence at its start."""
    audio = take.audio / voice.model.gain
    assert sum(len(chunk.samples) > 0 for chunk in take.chunks) > 3
    assert 0 <= len(expected) - len(audio) < 100
    assert 0.02 < expected.std() < 0.9
    np.testing.assert_allclose(audio, expected[-len(audio) :], atol=1e-4)


@torch.no_grad()
def reference(model, folder, **arguments):
    """With our noise: first the durations', and then the frames'."""
    noise = np.random.default_rng(7)

    def draw(_batch, channels, steps):
        return torch.from_numpy(noise.standard_normal((1, steps, channels), np.float32)).mT

    ids = VitsTokenizer.from_pretrained(folder)(TEXT, return_tensors="pt")
    with patch.multiple(torch, randn=draw, randn_like=lambda like: draw(*like.shape)):
        return model(**ids, **arguments).waveform[0].numpy()


@pytest.mark.parametrize("speaker", [0, 2])
def test_a_loaded_voice_streams_the_same_samples(mms_voice, mms_folder, speaker):
    take = speak(mms_voice, TEXT, variant=str(speaker))
    model = VitsModel.from_pretrained(mms_folder)
    expected = reference(model, mms_folder, speaker_id=speaker, speaking_rate=0.9)
    assert_same(mms_voice, take, expected)


@pytest.mark.parametrize("name", ["native", "onnx"])
def test_one_speaker_in_other_sizes_with_new_weight_norm_throughout(mms_voice, tmp_path, name):
    model = random_model(
        use_bias=False,
        window_size=2,
        ffn_kernel_size=1,
        duration_predictor_kernel_size=5,
        duration_predictor_num_flows=3,
        prior_encoder_num_flows=2,
        upsample_rates=[3, 2, 2],
        upsample_kernel_sizes=[9, 4, 8],
        speaking_rate=0.9,
    )
    model.decoder.apply_weight_norm()
    runtime = runtime_module(name).prepare(read_network(write_weights(tmp_path, model)), tmp_path)
    voice = replace(mms_voice, model=replace(mms_voice.model, runtime=runtime))
    assert_same(voice, speak(voice, TEXT), reference(model, write_tokenizer(tmp_path)))


def test_words_are_timed_by_the_durations_of_their_letters(mms_voice):
    model, spoken_words = mms_voice.model, spoken_words_of("ab, 7 c")
    segment = model.checkpoint.tokenize(SynthesisInput(spoken_words, variation=0), speaker=0)
    durations = model.runtime.encode(segment.parts)[0].durations
    edges = np.ceil(durations / 0.9).cumsum() * model.runtime.info.hop
    alignment = speak(mms_voice, spoken_words, variation=0).alignment
    letters = np.array([(0, 2), (3, 9), (10, 11)])  # "ab sieben c"
    assert np.array_equal(alignment.word_spans, edges[2 * letters] - (edges[-1] - alignment.length))
