"""A job's work items, its memory, and the audio that it makes of the model's."""

import gc
import logging
import threading
import weakref

import numpy as np
import pytest
import torch

from tests.engines.speaking import speak, spoken_words_of
from tests.support.tiny_pocket import FRAME, SAMPLE_RATE
from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.pocket.job import FRAMES, PREFILL
from tts_service.engines.pocket.model import FRAMES_PER_PASS, Model
from tts_service.engines.pocket.parts import MAX_TOKENS
from tts_service.engines.protocol import SynthesisInput

TEXT = "The ferry leaves at noon."
UNPUNCTUATED = " ".join(f"word{letter} of many" for letter in "abcdefghijklmnop")


def start(voice, text=TEXT, **settings):
    return voice.start(SynthesisInput(spoken_words_of(text), **settings))


def storages_of(job):
    """The tensors' memory that it can reach, apart from its model's and its voice's."""
    shared = id(job._model), id(job._style), id(job._style.prefix)
    seen, waiting, found = set(shared), [job], {}
    while waiting:
        if id(each := waiting.pop()) in seen or isinstance(each, type):
            continue
        seen.add(id(each))
        if isinstance(each, torch.Tensor):
            found[each.untyped_storage().data_ptr()] = each.untyped_storage()
        else:
            waiting += gc.get_referents(each)
    return list(found.values())


def test_the_first_frame_comes_with_the_prefill_and_the_length_with_the_last(ann):
    take = speak(ann, TEXT, seed=1)
    first, *others = take.chunks
    assert [each.kind for each in take.work_items] == [PREFILL] + [FRAMES] * len(others)
    assert len(first.samples) == FRAME
    assert {len(chunk.samples) for chunk in others[:-1]} == {FRAMES_PER_PASS * FRAME}
    assert take.chunks[-1].alignment is take.alignment
    assert take.alignment.length == len(take.audio)
    assert take.audio.dtype == np.float32


def test_a_seed_repeats_and_no_seed_does_not(ann):
    assert np.array_equal(speak(ann, TEXT, seed=4).audio, speak(ann, TEXT, seed=4).audio)
    assert not np.array_equal(speak(ann, TEXT).audio, speak(ann, TEXT).audio)


def test_voices_come_at_the_usual_level(ann, bo):
    for voice in ann, bo:
        assert speak(voice, TEXT, seed=1).audio.std() == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize("speed", [0.25, 0.8, 2, 4])
def test_speed_stretches_time(ann, speed):
    usual, take = speak(ann, TEXT, seed=1), speak(ann, TEXT, seed=1, speed=speed)
    assert take.alignment.length == len(take.audio)
    assert len(take.audio) * speed == pytest.approx(len(usual.audio), abs=0.12 * SAMPLE_RATE)


@pytest.mark.parametrize(
    ("silent", "trimmed"), [(1_000, 0), (2 * FRAME, 2 * FRAME - 48), (14_000, 6 * FRAME)]
)
def test_leading_silence_is_trimmed_but_a_frame_is_left_to_play(ann, monkeypatch, silent, trimmed):
    usual, made, finished = speak(ann, TEXT, seed=1).audio, [], Model._finished

    def with_silent_opening(model, decoded, *, is_first):
        steps = np.arange(len(decoded)) + sum(made)
        made.append(len(decoded))
        return (np.abs(finished(model, decoded, is_first=is_first)) + 1) * (steps >= silent)

    monkeypatch.setattr(Model, "_finished", with_silent_opening)
    take = speak(ann, TEXT, seed=1)
    assert take.alignment.length == len(take.audio) == len(usual) - trimmed
    assert next(len(chunk.samples) for chunk in take.chunks if len(chunk.samples)) >= FRAME


@pytest.mark.parametrize("speed", [1, 2])
@pytest.mark.parametrize("text", ["", "?!", "— …"])
def test_a_segment_with_nothing_to_say_is_a_short_silence(ann, text, speed):
    take = speak(ann, text, speed=speed)
    assert take.alignment.length == len(take.audio) == SAMPLE_RATE // 10
    assert not take.audio.any()


@pytest.mark.parametrize("text", [UNPUNCTUATED, "x" * 400, "日本語" * 30, "A, " * 80])
def test_long_text_is_cut_into_parts_that_fit_and_none_is_lost_or_logged(ann, text, caplog):
    def letters(of):
        return "".join(filter(str.isalnum, of)).lower()

    with caplog.at_level(logging.DEBUG):
        parts = ann.model.reader.parts(text)
    tokenizer = ann.model._lm.conditioner.tokenizer
    assert len(parts) > 1
    assert max(len(part.tokens) for part in parts) <= MAX_TOKENS
    assert letters("".join(tokenizer.decode(list(part.tokens)) for part in parts)) == letters(text)
    assert not caplog.records


def test_a_job_holds_nothing_before_its_first_pass_and_never_more_than_its_budget(ann):
    job, held, prefills = start(ann, UNPUNCTUATED, seed=1), [], 0
    assert not storages_of(job)
    while upcoming := job.upcoming():
        prefills += upcoming[0].kind == PREFILL
        ann.advance([job])
        held.append(sum(storage.nbytes() for storage in storages_of(job)))
    assert prefills == len(ann.model.reader.parts(UNPUNCTUATED))
    assert ann.model.stream_bytes / 2 < max(held) <= ann.model.stream_bytes + 20_000
    assert held[-1] == 0


def test_turns_share_their_prefix_and_closing_frees_their_cache(ann):
    prefix = ann.styles[""].prefix
    before, jobs = prefix.clone(), [start(ann, seed=seed) for seed in range(2)]
    ann.advance(jobs)
    ann.advance(jobs)
    assert all(job._progress.stream.cache.prefix is prefix for job in jobs)
    assert torch.equal(prefix, before)
    cancelled, other = (weakref.ref(job._progress.stream.cache.buffer) for job in jobs)
    jobs[0].close()
    assert cancelled() is None
    assert other() is not None
    assert not jobs[0].upcoming()
    assert not storages_of(jobs[0])


def test_a_model_with_a_thread_of_its_own_as_on_a_gpu_runs_only_there(ann, monkeypatch):
    usual, threads, begin, advance = speak(ann, TEXT, seed=1), set(), Model.begin, Model.advance

    def noting(method):
        return lambda *given: threads.add(threading.current_thread().name) or method(*given)

    monkeypatch.setattr(ann.model, "thread", ModelThread("own", "cpu"))
    monkeypatch.setattr(Model, "begin", noting(begin))
    monkeypatch.setattr(Model, "advance", noting(advance))
    assert np.array_equal(speak(ann, TEXT, seed=1).audio, usual.audio)
    assert threads == {"own_0"}


def test_a_failed_pass_changes_no_job(ann, monkeypatch):
    """Every pass first fails at its very end, for its last job, and is then run again."""
    settings = [{"seed": 1, "speed": 1.5}, {"seed": 2}]
    expected = [speak(ann, UNPUNCTUATED[:90], **each).audio for each in settings]
    jobs, finished = [start(ann, UNPUNCTUATED[:90], **each) for each in settings], Model._finished
    advance = Model.advance

    def failing(model, streams, threads):
        advance(model, streams, threads)
        return finished(model, torch.tensor([np.nan]), is_first=False)

    chunks = {job: [] for job in jobs}
    while batch := [job for job in jobs if job.upcoming()]:
        with monkeypatch.context() as patch:
            patch.setattr(Model, "advance", failing)
            with pytest.raises(FloatingPointError, match="not numbers"):
                ann.advance(batch)
        for job in batch:
            chunks[job].append(ann.advance([job])[0].samples)
    for own, audio in zip(chunks.values(), expected, strict=True):
        assert np.array_equal(np.concatenate(own), audio)
