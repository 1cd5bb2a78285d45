"""Whoever shares its passes, a job sounds as it does alone, and as on the default runtime."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engines.speaking import MEDIUM, voice_named
from tests.engines.vits.runtimes.torch.batching import (
    TEXTS,
    Crowd,
    assert_sound_alike,
    batched,
    input_of,
    together,
)
from tests.support.random_voices import SPEAKERS
from tts_service.engines.vits.segment import MAX_TOKENS

inputs = st.builds(
    input_of,
    st.sampled_from(TEXTS),
    variant=st.sampled_from(["", *SPEAKERS]),
    speed=st.sampled_from([0.8, 2, 4]),
    variation=st.sampled_from([0, 1, 2]),
    seed=st.integers(0, 99),
)


@settings(max_examples=8)
@given(st.lists(inputs, min_size=3, max_size=6), st.randoms(use_true_random=True))
def test_jobs_join_leave_and_share_passes_in_any_order(inputs, random):
    crowd, joining, kept = Crowd(batched("speakers")), list(inputs), []
    while joining or crowd.waiting:
        if joining and (not crowd.waiting or random.random() < 0.5):
            kept.append(crowd.join(joining.pop(0)))
        elif random.random() < 0.15:
            crowd.join(input_of(TEXTS[0]))
        crowd.advance(random.sample(crowd.waiting, random.randint(1, len(crowd.waiting))))
        for stranger in [job for job in crowd.takes if job not in kept and random.random() < 0.3]:
            stranger.close()
            del crowd.takes[stranger]
    takes = [crowd.takes[job] for job in kept]
    assert_sound_alike(takes, inputs, batched("speakers"))
    assert_sound_alike(takes, inputs, voice_named("speakers"))


@pytest.mark.parametrize("name", [MEDIUM, "high", "x_low"])
def test_each_kind_of_voice_matches_the_default_runtime(name):
    inputs = [input_of(text, seed=seed) for seed, text in enumerate(TEXTS[1:5])]
    assert_sound_alike(together(batched(name), inputs), inputs, voice_named(name))


def test_a_text_in_several_parts_shares_passes_with_a_short_one():
    inputs = [input_of(text, speed=4, seed=0) for text in ("Yes!", "internationalization " * 25)]
    job = batched("x_low").start(inputs[1])
    batched("x_low").advance([job])
    assert job.upcoming()[0].kind == "encode"
    assert job.upcoming()[0].size <= MAX_TOKENS
    assert_sound_alike(together(batched("x_low"), inputs), inputs, voice_named("x_low"))


def test_nothing_that_the_buffers_held_before_is_heard():
    voice = batched("x_low")
    runtime = voice.model.runtime.runners
    runtime.renderer.pool.rows.view(torch.float32).fill_(torch.nan)
    for buckets in (runtime.encoder.buckets, runtime.renderer.buckets):
        for launch in buckets.launches.values():
            (noise,) = (values for values in launch.inputs if values.dtype.kind == "f")
            noise.fill(torch.nan)
    inputs = [input_of(text, seed=1) for text in TEXTS[:3]]
    assert_sound_alike(together(voice, inputs), inputs, voice_named("x_low"))


def test_an_empty_place_in_a_batch_does_not_write_where_its_last_item_did():
    inputs = [input_of(TEXTS[4], seed=seed) for seed in range(4)]
    crowd = Crowd(batched("x_low"))
    jobs = [crowd.join(synthesis_input) for synthesis_input in inputs]
    for members in (jobs, jobs, jobs[3:], jobs[:3]):
        crowd.advance(members)
    assert_sound_alike(crowd.finish(), inputs, voice_named("x_low"))
