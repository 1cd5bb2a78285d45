"""Voices on the batched runtime, and a way to run a crowd of jobs through them."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
import torch

from tests.engines.speaking import Take, cache_for, model_path, sayings_of
from tts_service.engines.piper.reader import read_network
from tts_service.engines.placement import Placement
from tts_service.engines.protocol import Script
from tts_service.engines.registry import load_voice

needs_cuda = pytest.mark.skipif(
    not torch.cuda.is_available(), reason="needs an NVIDIA card and a CUDA build of torch"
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


def script_of(text, **settings):
    return Script(sayings_of(text), **settings)


def ratio_db(expected, made):
    """Sample for sample: no lag or gain is forgiven."""
    assert len(made) == len(expected)
    return 20 * np.log10(
        (np.linalg.norm(expected) + 1e-9) / (np.linalg.norm(made - expected) + 1e-15)
    )


@dataclass
class Crowd:
    """Advances whichever jobs it is told to, together if their quanta are of one kind."""

    voice: object
    takes: dict = field(default_factory=dict)

    def join(self, script):
        job = self.voice.start(script)
        self.takes[job] = Take([], [])
        return job

    @property
    def waiting(self):
        return [job for job in self.takes if job.upcoming()]

    def advance(self, jobs):
        jobs = [job for job in jobs if job.upcoming()[0].kind == jobs[0].upcoming()[0].kind]
        for job, piece in zip(jobs, self.voice.advance(jobs), strict=True):
            self.takes[job].pieces.append(piece)

    def finish(self):
        while self.waiting:
            self.advance(self.waiting)
        return list(self.takes.values())


def together(voice, scripts):
    crowd = Crowd(voice)
    for script in scripts:
        crowd.join(script)
    return crowd.finish()


def assert_sound_alike(takes, scripts, voice, least_db=60):
    """Each take is what `voice` makes of its script alone."""
    for take, script in zip(takes, scripts, strict=True):
        (alone,) = together(voice, [script])
        assert take.outline == alone.outline
        assert ratio_db(alone.audio, take.audio) >= least_db
