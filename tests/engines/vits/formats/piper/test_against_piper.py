"""With no randomness, a voice sounds as it does in stock Piper."""

import json

import numpy as np
import onnx
import pytest
from piper import PiperConfig, PiperVoice, SynthesisConfig

from tests.engines.speaking import HIGH, MEDIUM, model_path, speak, spoken_words_of, voice_named
from tests.support.random_voices import random_voice, with_config
from tests.support.signal import snr_db
from tts_service.engines.registry import load_voice
from tts_service.engines.vits.formats.piper.config import read_config
from tts_service.engines.vits.formats.piper.tokenizer import PiperTokenizer
from tts_service.engines.vits.segment import EncoderInput

SENTENCE = "Your order left on Monday, and it should be here soon."


def stock_audio(name, text, **settings):
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, **settings)
    (chunk,) = PiperVoice.load(model_path(name)).synthesize(text, config)
    return chunk.audio_float_array


@pytest.mark.parametrize(
    ("name", "runtime"),
    [
        *((name, "native") for name in (MEDIUM, HIGH, "x_low", "high")),
        *((name, "onnx") for name in (MEDIUM, "x_low", "high")),
    ],
)
def test_streamed_audio_matches(name, runtime):
    audio = speak(voice_named(name, runtime), SENTENCE, variation=0).audio
    assert snr_db(stock_audio(name, SENTENCE), audio) > 60


@pytest.mark.parametrize("runtime", ["native", "onnx"])
def test_each_speaker_matches_and_no_other(runtime):
    voice = voice_named("speakers", runtime)
    assert voice.info.variants == ("ada", "2", "speaker2", "bo")
    takes = [speak(voice, SENTENCE, variation=0, variant=v).audio for v in voice.info.variants]
    for speaker in (1, 2):
        reference = stock_audio("speakers", SENTENCE, speaker_id=speaker)
        assert [snr_db(reference, take) > 60 for take in takes] == [n == speaker for n in range(4)]
    assert np.array_equal(speak(voice, SENTENCE, variation=0).audio, takes[3])


@pytest.mark.parametrize("is_folded", [False, True])
def test_one_speaker_fixed_into_a_multi_speaker_network_matches(tmp_path, is_folded):
    """An exporter may keep the look-up of the speaker's embedding, or store its result."""
    path = with_config(random_voice("speakers"), tmp_path, num_speakers=1, default_speaker_id=0)
    model = onnx.load(path)
    graph = model.graph
    graph.input.remove(next(given for given in graph.input if given.name == "sid"))
    name, value = "sid", np.array([2])
    if is_folded:
        (look_up,) = (node for node in graph.node if "sid" in node.input)
        (table,) = (stored for stored in graph.initializer if stored.name == look_up.input[0])
        name, value = look_up.output[0], onnx.numpy_helper.to_array(table)[value]
        graph.node.remove(look_up)
    graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    path.unlink()
    onnx.save(model, path)

    voice = load_voice(str(path), tmp_path / "cache")
    assert not voice.info.variants
    audio = speak(voice, SENTENCE, variation=0).audio
    assert snr_db(stock_audio("speakers", SENTENCE, speaker_id=2), audio) > 60


@pytest.mark.parametrize("speed", [0.25, 0.9, 1.5, 4])
def test_speed_divides_the_length_that_stock_piper_gives(speed):
    audio = speak(voice_named("x_low"), SENTENCE, variation=0, speed=speed).audio
    assert len(stock_audio("x_low", SENTENCE)) / len(audio) == pytest.approx(speed, rel=0.02)


def test_noise_shapes_durations_as_in_pipers_own_network(monkeypatch):
    """Variation 0 leaves the splines at their centres. This takes them to their tails and past."""
    import torch

    from tests.support.random_voices import KINDS, random_network

    ids = np.arange(1, 120)
    noise = 3 * np.random.default_rng(0).standard_normal((len(ids), 2), np.float32)
    network = random_network(KINDS["speakers"])
    monkeypatch.setattr(torch, "randn", lambda *_: torch.from_numpy(noise.T.copy())[None])
    with torch.no_grad():
        hidden, _, log_deviation, mask = network.enc_p(torch.tensor(ids)[None], torch.tensor([119]))
        speaker = network.emb_g(torch.tensor([1])).unsqueeze(2)
        durations = network.dp(hidden, mask, g=speaker, reverse=True).exp()
    (prior,) = voice_named("speakers").model.runtime.encode([EncoderInput(ids, noise, speaker=1)])
    np.testing.assert_allclose(prior.durations, durations.ravel(), rtol=1e-3)
    np.testing.assert_allclose(prior.deviation, log_deviation[0].T.exp(), rtol=1e-3)


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({}, "A dog ran to the end of the road; it didn't stop: why?"),
        ({}, "Well, if you say so,"),
        ({}, "no mark at the end"),
        ({}, "Far away, an idea is a rare thing!"),
        ({"espeak": {"voice": "de"}}, "Schöne Grüße, ich möchte ein Update."),
        ({"espeak": {"voice": "fr"}}, "Les enfants ont un grand parking."),
        ({"espeak": {"voice": "ru"}}, "Привет, это iPhone?"),
        ({"espeak": {"voice": "ar"}}, "مرحبا بكم في بيتنا."),
        ({"vowel_clusters": [["a", "ɪ"], ["o", "ʊ"]]}, "I know my way."),
        ({"phoneme_type": "text"}, "café au lait, merci."),
        ({"phoneme_id_map": {s: [i] for i, s in enumerate("_^$ hlə")}}, "Hello, all."),
    ],
)
def test_phoneme_ids_match(tmp_path, changes, text):
    config = with_config(random_voice("x_low"), tmp_path, **changes).with_suffix(".onnx.json")
    stock = PiperVoice(None, PiperConfig.from_dict(json.loads(config.read_text())))
    (phonemes,) = stock.phonemize(text)
    tokens = PiperTokenizer(read_config(config)).tokenize(spoken_words_of(text))
    assert tokens.ids.tolist() == stock.phonemes_to_ids(phonemes)
