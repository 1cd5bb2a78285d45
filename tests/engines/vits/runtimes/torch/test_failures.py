"""Bad input, a full pool and a lack of memory harm at most the turn that met them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.engines.speaking import voice_named
from tests.engines.vits.runtimes.torch.batching import (
    TEXTS,
    Crowd,
    assert_sound_alike,
    batched,
    input_of,
    network_named,
    together,
)
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.runtimes.torch import buckets
from tts_service.engines.vits.runtimes.torch.runner import BatchSizes, Renderer
from tts_service.engines.vits.runtimes.torch.runtime import TorchRuntime
from tts_service.errors import TurnError
from tts_service.text.types import SpokenWord

NAME = "x_low"
INPUTS = [input_of(TEXTS[4], seed=seed) for seed in range(4)]


def with_renderer(pool_bytes=2**22):
    """The voice with a renderer of its own, which a test is free to damage."""
    voice, sizes = batched(NAME), BatchSizes((1,), 1024, (1, 2, 4), pool_bytes)
    renderer = Renderer(network_named(NAME), torch.device("cpu"), torch.float32, sizes)
    runners = replace(voice.model.runtime.runners, renderer=renderer)
    model = replace(voice.model, runtime=TorchRuntime(runners, voice.model.runtime.thread))
    return replace(voice, model=model), renderer


def crowd_in_mid_sentence(voice):
    crowd = Crowd(voice)
    jobs = [crowd.join(synthesis_input) for synthesis_input in INPUTS]
    crowd.advance(jobs)
    crowd.advance(jobs)
    return crowd


class SmallGpu:
    """Has memory for batches of up to `room`, and runs out at the worst moment: the very end."""

    def __init__(self, renderer, room):
        self.room, self.tried = room, []
        for shape, launch in renderer.buckets.launches.items():
            launch.compute = self._limited(launch.compute, shape.batch)

    def _limited(self, compute, batch):
        def limited():
            self.tried.append(batch)
            output = compute()
            if batch > self.room:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return output

        return limited


def test_text_that_cannot_be_read_leaves_the_rest_of_its_pass_unchanged():
    crowd = Crowd(batched(NAME))
    good, bad = (
        crowd.join(INPUTS[0]),
        crowd.voice.start(SynthesisInput((SpokenWord("x", ipa="語"),))),
    )
    for jobs in ([good, bad], [bad]):
        with pytest.raises(TurnError, match="phonemes"):
            crowd.voice.advance(jobs)
    assert_sound_alike(crowd.finish(), INPUTS[:1], voice_named(NAME))


def test_an_overflow_fails_its_own_job_and_is_never_heard():
    crowd = crowd_in_mid_sentence(batched(NAME))
    *others, overflowing = crowd.waiting
    overflowing.stream.chunk.frames[0] = np.inf
    for jobs in ([*others, overflowing], [overflowing]):
        with pytest.raises(FloatingPointError):
            crowd.advance(jobs)
    del crowd.takes[overflowing]
    assert_sound_alike(crowd.finish(), INPUTS[:3], voice_named(NAME))


def test_running_out_of_memory_shrinks_the_batch_for_a_while(monkeypatch):
    monkeypatch.setattr(buckets, "CAUTIOUS_PASSES", 2)
    voice, renderer = with_renderer()
    crowd, gpu = Crowd(voice), SmallGpu(renderer, room=2)
    jobs = [crowd.join(synthesis_input) for synthesis_input in INPUTS]
    for _ in range(3):
        crowd.advance(jobs)
    gpu.room = 4
    crowd.advance(jobs)
    assert gpu.tried == [4, 2, 2, 2, 2, 4]
    assert_sound_alike(crowd.finish(), INPUTS, voice_named(NAME))


def test_with_no_memory_even_for_one_the_pass_fails_and_can_be_run_again():
    voice, renderer = with_renderer()
    crowd, gpu = crowd_in_mid_sentence(voice), SmallGpu(renderer, room=0)
    free = renderer.pool.free
    with pytest.raises(torch.OutOfMemoryError):
        crowd.advance(crowd.waiting)
    assert gpu.tried == [4, 2, 1]
    assert renderer.pool.free == free
    gpu.room = 4
    assert_sound_alike(crowd.finish(), INPUTS, voice_named(NAME))


def test_shapes_that_do_not_fit_at_warm_up_are_left_out(caplog):
    def prepare(shape):
        if shape.batch * shape.steps > 20:
            raise torch.OutOfMemoryError("CUDA out of memory")

    shapes = [buckets.Shape(batch, 10) for batch in (4, 2, 1)]
    assert list(buckets.Buckets(shapes, prepare).launches) == [(1, 10), (2, 10)]
    assert "no memory for batches of 4 × 10" in caplog.text
    with pytest.raises(torch.OutOfMemoryError):
        buckets.Buckets([buckets.Shape(1, 30)], prepare)


@pytest.mark.parametrize("rows", [0, 3])
def test_streams_that_find_the_pool_full_wait_on_the_host(rows):
    row_bytes = batched(NAME).model.runtime.runners.renderer.pool.rows[0].nbytes
    voice, renderer = with_renderer(pool_bytes=rows * row_bytes)
    assert_sound_alike(together(voice, INPUTS), INPUTS, voice_named(NAME))
    assert renderer.pool.free == rows


def test_closing_a_job_frees_its_row():
    voice, renderer = with_renderer()
    at_rest = renderer.pool.free
    crowd = crowd_in_mid_sentence(voice)
    assert renderer.pool.free == at_rest - len(INPUTS)
    for job in crowd.waiting:
        job.close()
    assert renderer.pool.free == at_rest
