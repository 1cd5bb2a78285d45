"""Stepped and batched output against the makers' own generation."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from benchmarks.random_pocket import write_profile
from tests.engines.omnivoice.profiles import write_clip
from tests.engines.pocket.makers import Makers, match_db
from tests.engines.speaking import speak, spoken_words_of
from tests.support import tiny_pocket
from tts_service.engines.placement import Placement
from tts_service.engines.pocket.linear import NativeLinear
from tts_service.engines.protocol import SynthesisInput

TEXTS = (
    "Hello there.",
    "The ferry leaves at noon, so please be at the harbor.",
    "would you like the receipt",
    "Thank you for calling!",
)
LONG = " ".join(tiny_pocket.CORPUS * 2)


@pytest.fixture(scope="module")
def makers(checkpoint):
    return Makers(checkpoint)


def test_turns_that_join_and_leave_a_batch_each_equal_the_makers_own(makers, profiles, ann, bo):
    turns = [((ann, bo)[seed % 2], text, seed) for seed, text in enumerate([LONG, *TEXTS])]
    jobs = [v.start(SynthesisInput(spoken_words_of(text), seed=seed)) for v, text, seed in turns]
    chunks, sizes = {job: [] for job in jobs}, []
    while batch := [job for job in jobs[: len(sizes) + 1] if job.upcoming()]:
        sizes.append(len(batch))
        for job, chunk in zip(batch, ann.advance(batch), strict=True):
            chunks[job].append(chunk.samples)

    assert max(sizes) >= 4
    assert len({len(np.concatenate(own)) // tiny_pocket.FRAME for own in chunks.values()}) > 2
    for (_, text, seed), own in zip(turns, chunks.values(), strict=True):
        reference = makers.say(profiles[seed % 2] / "clip.wav", text, seed)
        assert match_db(reference, np.concatenate(own)) > 60


def test_the_comparison_tells_voices_texts_and_seeds_apart(ann, bo):
    def opening(voice, text, seed):
        return speak(voice, text, seed=seed).audio[: 6 * tiny_pocket.FRAME]

    for other in (bo, TEXTS[0], 1), (ann, TEXTS[3], 1), (ann, TEXTS[0], 2):
        assert match_db(opening(ann, TEXTS[0], 1), opening(*other)) < 30


def plain_lsd(config):
    """As the released 100M model."""
    lm = config["flow_lm"]
    lm["flow"]["type"] = "lsd"
    lm["z_dim"] = lm["lookup_table"]["rank"] = None
    lm["transformer"] |= {"attn_dim": None, "num_kv_heads": None}
    config["mimi"] |= {"decoder_seanet": None, "decoder_transformer": None}


def oldest(config):
    config["flow_lm"]["flow"]["type"] = "flow_matching"
    config["flow_lm"]["insert_bos_before_voice"] = False
    config |= {"pad_with_spaces_for_short_inputs": True, "model_recommended_frames_after_eos": 0}


def odd_decoder(config):
    config["flow_lm"]["flow"]["type"] = "pointwise"
    config["flow_lm"]["transformer"] |= {"num_heads": 3, "num_kv_heads": 1, "attn_dim": 18}
    mimi = config["mimi"]
    mimi["decoder_seanet"] |= {"n_residual_layers": 2, "pad_mode": "replicate", "kernel_size": 4}
    mimi["decoder_transformer"] |= {"d_model": 24, "context": 7}
    mimi["outer_dim"] = mimi["quantizer"]["output_dimension"] = 32
    mimi["inner_dim"] = mimi["quantizer"]["dimension"] = 6


@pytest.mark.parametrize("change", [plain_lsd, oldest, odd_decoder])
def test_other_networks_equal_the_makers_own(load, tmp_path, change):
    change(config := tiny_pocket.config())
    model = tiny_pocket.build(tmp_path / "model", config)
    profile = write_profile(tmp_path / "voice", model, 1)
    write_clip(profile / "clip.wav", "pcm_s16le", 22_050, "stereo")
    reference = Makers(model).say(profile / "clip.wav", TEXTS[0], 5)
    assert match_db(reference, speak(load(profile), TEXTS[0], seed=5).audio) > 60


def test_a_model_that_never_ends_stops_where_the_makers_do(load, tmp_path):
    model = tiny_pocket.build(tmp_path / "model", end_bias=tiny_pocket.NEVER)
    profile = write_profile(tmp_path / "voice", model, 1)
    reference = Makers(model).say(profile / "clip.wav", TEXTS[0], 5)
    assert len(reference) > 2 * tiny_pocket.SAMPLE_RATE
    assert match_db(reference, speak(load(profile), TEXTS[0], seed=5).audio) > 60


@pytest.mark.parametrize("variation", [0, 2])
def test_variation_scales_the_noise(checkpoint, profiles, ann, variation):
    makers = Makers(checkpoint, temp=0.3 * variation**2)
    audio = speak(ann, TEXTS[1], seed=3, variation=variation).audio
    assert match_db(makers.say(profiles[0] / "clip.wav", TEXTS[1], 3), audio) > 60


def test_the_native_kernels_give_the_same(makers, load, profiles, monkeypatch):
    monkeypatch.setattr("tts_service.engines.pocket.linear.LARGE", 1)
    monkeypatch.setattr("tts_service.engines.pocket.checkpoint._models", {})
    voice = load(profiles[0], Placement("cpu", "native"))
    assert isinstance(voice.model.backbone._layers[0].qkv, NativeLinear)
    reference = makers.say(profiles[0] / "clip.wav", TEXTS[1], 1)
    assert match_db(reference, speak(voice, TEXTS[1], seed=1).audio) > 60


@pytest.mark.parametrize("shape", [(4100, 40), (40, 4100), (2049, 2049)])
def test_a_matrix_too_wide_for_the_kernels_is_multiplied_in_pieces(shape):
    random = torch.Generator().manual_seed(0)
    weight, x = torch.randn(shape, generator=random), torch.randn(5, shape[1], generator=random)
    torch.testing.assert_close(NativeLinear(weight)(x, 2), x @ weight.T, atol=2e-3, rtol=0)


def test_several_slots_can_run_one_model_at_once(ann, bo):
    turns = [(voice, text) for voice in (ann, bo) for text in TEXTS]
    alone = [speak(voice, text, seed=7).audio for voice, text in turns]
    with ThreadPoolExecutor(4) as slots:
        together = list(slots.map(lambda turn: speak(*turn, seed=7).audio, turns))
    assert ann.info.is_reentrant
    assert all(match_db(*pair) > 100 for pair in zip(alone, together, strict=True))


def test_every_tensor_of_a_pass_is_made_on_the_models_device(ann):
    """Any that is made on the default device instead would hold no data."""
    model, (part,) = ann.model, ann.model.reader.parts(TEXTS[1])

    def second_chunk():
        streams, _ = model.advance([model.begin(part, ann.styles[""].prefix, model.noise(1, 1))])
        return model.advance(streams)[1][0]

    expected = second_chunk()
    with torch.device("meta"):
        assert np.array_equal(second_chunk(), expected)
