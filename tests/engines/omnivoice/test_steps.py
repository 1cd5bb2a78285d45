"""Jobs, a step at a time and in company, against upstream's own `generate()`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.engines.omnivoice.profiles import TRANSCRIPT, tone
from tests.support.tiny_omnivoice import CONTROL_TOKENS, SAMPLE_RATE
from tts_service.engines.omnivoice import job as jobs
from tts_service.engines.omnivoice.loader import BUILT_IN
from tts_service.engines.omnivoice.upstream import OmniVoice
from tts_service.engines.protocol import STEP, SynthesisInput
from tts_service.text.types import SpokenWord

UNEDITED = {"postprocess_output": False, "pad_duration": 0, "fade_duration": 0}


def input_of(text, **fields):
    defaults = {"seed": 1, "language": "en-US", "steps": 4}
    return SynthesisInput(tuple(map(SpokenWord, text.split(" "))), **defaults | fields)


def finish(voice, job):
    chunks = []
    while job.upcoming():
        chunks += voice.advance([job])
    assert [chunk.alignment for chunk in chunks[:-1]] == [None] * (len(chunks) - 1)
    samples = np.concatenate([chunk.samples for chunk in chunks])
    assert chunks[-1].alignment.length == len(samples)
    return samples


def say(voice, text, **fields):
    return finish(voice, voice.start(input_of(text, **fields)))


def assert_same_but_for_level(samples, expected):
    np.testing.assert_allclose(samples / samples.std(), expected / expected.std(), atol=1e-4)


@pytest.fixture(scope="module")
def upstream(checkpoint):
    return OmniVoice.from_pretrained(str(checkpoint))


@pytest.fixture(scope="module")
def generate(upstream):
    clip = tone()
    clip *= np.float32(0.1 / clip.std())
    prompt = upstream.create_voice_clone_prompt((clip, SAMPLE_RATE), TRANSCRIPT)

    def generate(text, steps, language="en-US", speed=1.0, variation=1.0):
        torch.manual_seed(jobs.seed_for(1, text))
        (audio,) = upstream.generate(
            text,
            language={"en-US": "en", "de": "de", "ar-EG": "arb", "zh": "zh"}[language],
            voice_clone_prompt=prompt,
            num_step=steps,
            speed=speed,
            position_temperature=5.0 * variation,
            **UNEDITED,
        )
        return audio

    return generate


CASES = [
    ("Hi.", {"steps": 32}),
    ("The ferry leaves at noon, so be at the harbor before that.", {"steps": 12}),
    ("Guten Morgen!", {"steps": 6, "language": "de", "speed": 0.7}),
    ("صباح الخير", {"steps": 1, "language": "ar-EG"}),
    ("早上好。", {"steps": 5, "language": "zh", "variation": 2.0}),
    ("No dice at all.", {"steps": 5, "variation": 0.0}),
    ("A", {"steps": 64, "speed": 4.0}),
]


@pytest.mark.parametrize(("text", "fields"), CASES)
def test_a_job_alone_equals_generate(cloned, generate, text, fields):
    assert_same_but_for_level(say(cloned, text, **fields), generate(text, **fields))


def test_jobs_that_join_a_batch_at_different_steps_equal_generate(cloned, built_in, generate):
    waiting = [cloned.start(input_of(text, **fields)) for text, fields in CASES[:-1]]
    sibling = built_in.start(input_of("From another profile.", steps=9))
    order, running, audio, fullest = [*waiting, sibling], [sibling], {}, 0
    while running := [job for job in running + waiting[:1] if job.upcoming()]:
        del waiting[:1]
        fullest = max(fullest, sum(job.upcoming()[0].kind == STEP for job in running))
        for job, chunk in zip(running, built_in.advance(running), strict=True):
            audio[job] = chunk.samples

    assert fullest >= 5
    *ours, siblings = (audio[job] for job in order)
    for samples, (text, fields) in zip(ours, CASES[:-1], strict=True):
        assert_same_but_for_level(samples, generate(text, **fields))
    np.testing.assert_array_equal(siblings, say(built_in, "From another profile.", steps=9))


def test_a_design_is_the_take_that_generate_makes_of_it(built_in, upstream):
    torch.manual_seed(BUILT_IN.seed)
    (expected,) = upstream.generate(
        BUILT_IN.transcript, language="en", instruct=BUILT_IN.instruction, **UNEDITED
    )
    assert_same_but_for_level(built_in.model.decode(built_in.styles[""].prompt.tokens), expected)


@pytest.mark.parametrize(("asked", "taken"), [(0, 32), (1, 1), (7, 7)])
def test_each_step_is_a_work_item_known_from_the_start(cloned, asked, taken):
    job = cloned.start(input_of("Hello.", steps=asked))
    plan = list(job.upcoming())
    assert [work_item.kind for work_item in plan] == ["prepare", *[STEP] * taken, "decode"]
    for done in range(1, len(plan) + 1):
        cloned.advance([job])
        assert list(job.upcoming()) == plan[done:]


def test_a_pass_that_raises_changes_no_job(cloned, monkeypatch):
    stepping, decoding = (cloned.start(input_of("Hello.", steps=steps)) for steps in (4, 1))
    for _ in range(2):
        cloned.advance([stepping, decoding])
    with monkeypatch.context() as patch:
        patch.setattr(cloned.model, "decode", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            cloned.advance([stepping, decoding])
    assert (len(stepping.upcoming()), len(decoding.upcoming())) == (4, 1)
    np.testing.assert_array_equal(finish(cloned, stepping), say(cloned, "Hello."))


def test_one_thread_calls_the_model(cloned, built_in):
    callers = set()
    hook = cloned.model.network.register_forward_pre_hook(
        lambda *_: callers.add((threading.get_ident(), torch.get_num_threads()))
    )
    with hook, ThreadPoolExecutor(4) as slots:
        list(slots.map(say, [cloned, built_in] * 2, ["Hello."] * 4))
    ((_, torch_threads),) = callers
    assert torch_threads == 1


def test_the_seed_decides_the_rendering(cloned):
    takes = [say(cloned, "Hello.", seed=seed).tobytes() for seed in (1, 1, 2, None, None)]
    assert takes[0] == takes[1]
    assert len(set(takes)) == 4
    fixed = {say(cloned, "Hello.", seed=seed, variation=0).tobytes() for seed in (1, None)}
    assert len(fixed) == 1


@pytest.mark.parametrize("token", [*CONTROL_TOKENS, "<|<|text_end|>|>", "[laughter]", "\n\0\ud800"])
def test_text_is_never_a_command(cloned, token):
    job = cloned.start(input_of(f"one{token}two"))
    cloned.advance([job])
    draft = job.progress.draft
    read = cloned.model.network.text_tokenizer.decode(draft.context[0, : draft.text_length])
    spoken = read.partition(TRANSCRIPT)[2].removesuffix("<|text_end|>")
    words = [word for word in token.replace("|", " ").strip("<>[]").split() if word[0].isalpha()]
    assert spoken.split() == ["one", *words, "two"]


def test_a_long_segment_is_made_in_bounded_parts(cloned):
    text = "One clause of some length, " * 5 + "and the last."
    job = cloned.start(input_of(text, speed=0.25, steps=1))
    parts = job.progress.parts
    assert " ".join(part.text for part in parts) == text
    assert parts[0].text.endswith(",")
    assert max(part.frames for part in parts) <= 30 * 25 < sum(part.frames for part in parts)
    assert len(finish(cloned, job)) == pytest.approx(sum(p.frames for p in parts) * 960, abs=100)


def test_text_without_spaces_is_cut_too(cloned):
    parts = cloned.start(input_of("好" * 1000)).progress.parts
    assert "".join(part.text for part in parts) == "好" * 1000
    assert max(part.frames for part in parts) <= 30 * 25


@pytest.mark.parametrize("text", ["", "…", "<|>"])
def test_nothing_to_say_is_a_moment_of_silence(cloned, text):
    np.testing.assert_array_equal(say(cloned, text), np.zeros(2400))


@pytest.mark.parametrize(("sound", "kept"), [(5000, 48 + 5000 + 2400), (0, 2400)])
def test_silence_around_the_speech_is_trimmed(cloned, monkeypatch, sound, kept):
    rendering = np.pad(np.full(sound, 0.1, np.float32), 9000)
    monkeypatch.setattr(cloned.model, "decode", lambda _: rendering)
    voice = replace(cloned, styles={"": replace(cloned.styles[""], gain=2.0)})
    samples = say(voice, "Hello.")
    assert len(samples) == kept
    np.testing.assert_allclose(samples[48 : 48 + sound], 0.2)


def test_voices_and_styles_differ_but_share_a_level(cloned, built_in):
    takes = [
        say(voice, "Hello there.", variant=variant)
        for voice, variant in [(cloned, ""), (cloned, "hushed"), (built_in, "")]
    ]
    assert len({take.tobytes() for take in takes}) == 3
    assert [take.std() for take in takes] == pytest.approx([0.1] * 3, rel=0.4)
