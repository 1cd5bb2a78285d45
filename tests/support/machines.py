"""Voices with the costs of typical models and machines, and a short way to simulate them."""

import numpy as np

from tts_service.scheduler.config import SchedulerConfig
from tts_service.tools.simulation import (
    FakeAutoregressiveVoice,
    FakeStepVoice,
    FakeVoice,
    Simulation,
)

MB = 2**20


def simulate(slots, *voices, **settings):
    """`slots` is by device, or a number for the CPU. `settings` are those of the scheduler."""
    slots = slots if isinstance(slots, dict) else {"cpu": slots}
    return Simulation(SchedulerConfig(slots, **settings), *voices)


def cpu_voice(**info):
    return FakeVoice("cpu", fixed_s=0.002, per_audio_s=0.08, **info)


def gpu_voice(**info):
    return FakeVoice("gpu", fixed_s=0.008, per_audio_s=0.002, max_batch=32, **info)


def long_voice(**info):
    """Makes two seconds in each work item, not much faster than real time."""
    return FakeVoice("long", fixed_s=0.05, per_audio_s=0.35, chunks=(200,), **info)


def step_voice():
    """A real-time factor of 0.032 at 16 steps for a 5 s sentence, a fifth of it fixed."""
    per_pass = 0.032 * 5 / 17
    return FakeStepVoice("steps", fixed_s=0.2 * per_pass, per_audio_s=0.8 * per_pass / 5)


def autoregressive_voice(fixed_s=0.02, per_audio_s=0.08, **info):
    """Three times real time for one job, and ten for a full batch. A job holds 1 MB."""
    return FakeAutoregressiveVoice("frames", fixed_s, per_audio_s, job_bytes=MB, **info)


def watch_memory(voice):
    """A list that gains, at each pass, the megabytes that the voice's jobs really hold."""
    held, advance = [], voice.advance

    def watched(jobs, threads):
        held.append(
            sum(bool(job.passes or job.is_running) and not job.closes for job in voice.jobs)
        )
        return advance(jobs, threads)

    voice.advance = watched
    return held


def most_at_once(passes):
    """The most slots that were ever occupied together."""
    changes = [(p.started_at, p.batch.threads) for p in passes]
    changes += [(p.ended_at, -p.batch.threads) for p in passes]
    return max(np.cumsum([change for _, change in sorted(changes)]), default=0)


def p95(values):
    return float(np.percentile(list(values), 95))
