"""Voices on the batched runtime, and a way to run a crowd of jobs through them."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
import torch

from tests.engines.speaking import Take, cache_for, model_path, spoken_words_of
from tts_service.engines.placement import Placement
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.registry import load_voice
from tts_service.engines.vits.formats.piper.convert import read_network

needs_cuda = pytest.mark.skipif(
    not torch.cuda.is_available(), reason="needs an NVIDIA GPU and a CUDA build of torch"
)

TEXTS = (
    "Thanks for calling, I can see that your order left our warehouse yesterday.",
    "A",
    "Please hold on.",
    "-",
    "Is there anything else that I can do for you today?",
    "Yes!",
)


def load_batched(name, device="cpu"):
    return load_voice(str(model_path(name)), cache_for(name), Placement(device, "torch"))


batched = cache(load_batched)


@cache
def network_named(name):
    return read_network(model_path(name))


def input_of(text, **settings):
    return SynthesisInput(spoken_words_of(text), **settings)


def ratio_db(expected, made):
    """Sample for sample: no lag or gain is forgiven."""
    assert len(made) == len(expected)
    return 20 * np.log10(
        (np.linalg.norm(expected) + 1e-9) / (np.linalg.norm(made - expected) + 1e-15)
    )


@dataclass
class Crowd:
    """Advances whichever jobs it is told to, together if their work items are of one kind."""

    voice: object
    takes: dict = field(default_factory=dict)

    def join(self, synthesis_input):
        job = self.voice.start(synthesis_input)
        self.takes[job] = Take([], [])
        return job

    @property
    def waiting(self):
        return [job for job in self.takes if job.upcoming()]

    def advance(self, jobs):
        jobs = [job for job in jobs if job.upcoming()[0].kind == jobs[0].upcoming()[0].kind]
        for job, chunk in zip(jobs, self.voice.advance(jobs), strict=True):
            self.takes[job].chunks.append(chunk)

    def finish(self):
        while self.waiting:
            self.advance(self.waiting)
        return list(self.takes.values())


def together(voice, inputs):
    crowd = Crowd(voice)
    for synthesis_input in inputs:
        crowd.join(synthesis_input)
    return crowd.finish()


def assert_sound_alike(takes, inputs, voice, min_db=60):
    """Each take is what `voice` makes of its input alone."""
    for take, synthesis_input in zip(takes, inputs, strict=True):
        (alone,) = together(voice, [synthesis_input])
        assert take.alignment == alone.alignment
        assert ratio_db(alone.audio, take.audio) >= min_db
