"""Streaming changes nothing in the sound, and jobs keep the protocol's promises."""

import gc
import weakref
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engines.speaking import MEDIUM, QUIET_START, speak, spoken_words_of, voice_named
from tests.support.random_voices import KINDS
from tts_service.engines.common.trim import AUDIBLE, leading_silence
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.segment import MAX_TOKENS, EncoderInput, Frames, seeded_noise
from tts_service.text.types import SpokenWord

SENTENCE = "Thanks for calling, I can see that your order left our warehouse yesterday."


def stream_of(voice, frames):
    runtime = voice.model.runtime
    (prior,) = runtime.encode([EncoderInput(np.arange(1, 21), np.zeros((20, 2), np.float32), 0)])
    token_ends = np.linspace(0, frames, 21)[1:].astype(np.int64)
    return runtime.open(Frames(prior, token_ends, seeded_noise(7), 0.667), speaker=0)


@pytest.mark.parametrize(
    ("name", "runtime"), [*((name, "native") for name in (MEDIUM, *KINDS)), ("x_low", "onnx")]
)
@settings(max_examples=12)
@given(
    frames=st.integers(1, 110),
    strides=st.lists(st.tuples(st.integers(1, 30), st.integers(0, 40)), min_size=1, max_size=12),
)
def test_any_chunking_gives_the_same_samples(name, runtime, frames, strides):
    voice = voice_named(name, runtime)
    whole = stream_of(voice, frames).decode_to(frames)
    stream, chunks = stream_of(voice, frames), []
    end = voice.model.runtime.schedule.decoder_lookahead
    for stride, flow_ahead in [*strides, (frames, 0)]:
        if stream.decoded < frames:
            end = min(end + stride, frames)
            stream.flow_to(min(end + flow_ahead, frames))
            chunks.append(stream.decode_to(end))
    assert len(whole) == frames * 256
    # Winograd tiles start where a chunk does, so they round differently: by up to 1e-4 in the
    # trained voice, on these random phonemes.
    np.testing.assert_allclose(np.concatenate(chunks), whole, atol=2**-12)


@pytest.mark.parametrize("first", [1, 4, 40])
def test_the_trim_and_the_alignment_do_not_depend_on_the_chunk_schedule(first, monkeypatch):
    voice = voice_named(QUIET_START)
    runtime, usual = voice.model.runtime, speak(voice, "Oh, please.", seed=1)
    monkeypatch.setattr(
        runtime, "schedule", replace(runtime.schedule, first=first, decoder_stride=17)
    )
    paced = speak(voice, "Oh, please.", seed=1)
    assert paced.alignment == usual.alignment
    np.testing.assert_allclose(paced.audio, usual.audio, atol=1e-4)


def test_a_second_thread_changes_no_sample():
    voice = voice_named(MEDIUM)
    job, chunks = voice.start(SynthesisInput(spoken_words_of(SENTENCE), seed=1)), []
    while job.upcoming():
        chunks += voice.advance([job], threads=2)
    audio = np.concatenate([chunk.samples for chunk in chunks])
    assert np.array_equal(audio, speak(voice, SENTENCE, seed=1).audio)


def test_leading_silence_is_trimmed_to_just_before_the_sound():
    voice = voice_named(QUIET_START)
    take = speak(voice, "Please hold on.", seed=1)
    assert take.alignment.length % 256, "nothing was trimmed"
    assert np.argmax(np.abs(take.audio) > AUDIBLE) / 22.05 < 3


def test_chunks_start_small_and_grow_no_faster_than_the_audio_before_them():
    take = speak(voice_named(MEDIUM), SENTENCE, seed=1)
    sizes = [len(chunk.samples) for chunk in take.chunks if len(chunk.samples)]
    assert [work_item.kind for work_item in take.work_items[:2]] == ["encode", "first chunk"]
    assert 0 < len(take.chunks[1].samples) < 0.15 * 22_050
    assert all(size <= 3 * sum(sizes[:index]) for index, size in enumerate(sizes) if index)
    assert max(sizes) < 22_050


def test_a_dropped_job_is_freed_without_the_garbage_collector():
    voice = voice_named("x_low")
    job = voice.start(SynthesisInput(spoken_words_of(SENTENCE)))
    for _ in range(3):
        voice.advance([job])
    watcher = weakref.ref(job)
    gc.disable()
    try:
        del job
        assert watcher() is None
    finally:
        gc.enable()


def test_a_seed_repeats_a_rendering_and_nothing_else_does():
    voice = voice_named("x_low")
    one, again, two, free, free_again = (
        speak(voice, "Hello there.", seed=seed).audio.tobytes() for seed in (0, 0, 2, None, None)
    )
    assert one == again
    assert len({one, two, free, free_again}) == 4


@pytest.mark.parametrize("name", [MEDIUM, QUIET_START])
def test_speech_has_a_steady_level_with_headroom(name):
    for text in [SENTENCE, "We are all out of large boxes!", "Yes."]:
        audio = speak(voice_named(name), text, seed=1).audio
        assert -28 < 20 * np.log10(audio.std()) < -16
        assert np.abs(audio).max() < 0.9


def assert_keeps_its_alignment(take, spoken_words):
    first_audio = next(index for index, chunk in enumerate(take.chunks) if len(chunk.samples))
    assert any(chunk.alignment for chunk in take.chunks[: first_audio + 1])
    assert take.alignment.length == len(take.audio)
    assert take.audio.dtype == np.float32
    assert np.isfinite(take.audio).all()
    spans = take.alignment.word_spans
    assert len(spans) == len(spoken_words)
    assert all(0 <= start < end <= take.alignment.length for start, end in spans)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))


@settings(max_examples=60)
@given(
    spoken_words=st.lists(
        st.builds(
            SpokenWord,
            st.text(st.characters(), max_size=4) | st.sampled_from(["A", "of", "the", "-", "[[a"]),
            st.sampled_from(["", "", ",", ".", "?"]),
            st.sampled_from(["", "", "", "ˈæp", "/"]),
        ),
        max_size=5,
    ),
    speed=st.sampled_from([0.25, 1, 4]),
    variation=st.sampled_from([0, 1, 2]),
)
def test_any_synthesis_input_keeps_its_alignment(spoken_words, speed, variation):
    take = speak(
        voice_named("x_low"), tuple(spoken_words), speed=speed, variation=variation, seed=0
    )
    assert_keeps_its_alignment(take, spoken_words)


@pytest.mark.parametrize(
    "spoken_words", [(), (SpokenWord(""),), (SpokenWord("\0", "."), SpokenWord("-", "?"))]
)
def test_nothing_to_say_is_a_moment_of_silence(spoken_words):
    take = speak(voice_named("x_low"), spoken_words)
    assert_keeps_its_alignment(take, spoken_words)
    assert not take.audio.any()
    assert len(take.audio) == 1600


@pytest.mark.parametrize("text", ["7777,_" * 70, "7777, " * 70], ids=["one word", "many"])
def test_a_flood_of_phonemes_is_encoded_in_bounded_parts(text):
    take = speak(voice_named("x_low"), text, speed=4, seed=0)
    parts = [work_item.size for work_item in take.work_items if work_item.kind == "encode"]
    assert len(parts) > 3
    assert max(parts) <= MAX_TOKENS
    assert_keeps_its_alignment(take, spoken_words_of(text))


def test_words_are_timed_where_they_are_heard():
    take = speak(voice_named(MEDIUM), "Ah, shush, internationalization.", variation=0)
    vowel, hiss, long_word = (take.audio[start:end] for start, end in take.alignment.word_spans)

    def crossings(audio):
        return np.mean(np.diff(np.signbit(audio)))

    assert crossings(hiss[:1500]) > 2 * crossings(vowel)
    assert len(long_word) > 2 * len(vowel)
    heard = sum(float(word @ word) for word in (vowel, hiss, long_word))
    assert heard > 0.9 * float(take.audio @ take.audio)


@pytest.mark.parametrize(("edge", "trimmed_ms"), [(0.02, 48), (0.1, 0)])
def test_a_rustle_at_the_very_start_is_trimmed_but_speech_there_is_not(edge, trimmed_ms):
    opening = np.repeat(np.float32([edge, 0, 0, 0, 0, 0.005, 0.2]), 10)
    assert leading_silence(opening, most=500, sample_rate=1000) == trimmed_ms
