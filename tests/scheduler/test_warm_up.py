"""Warm-up closes its jobs, however it ends."""

import asyncio
import threading

import pytest

from tests.support.machines import cpu_voice, gpu_voice, step_voice
from tests.support.waiting import PATIENCE_S, wait_until
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.warm_up import warm_up
from tts_service.scheduler.workers import Workers


@pytest.fixture
async def workers():
    workers = Workers(SchedulerConfig({"cpu": 2}))
    yield workers
    await workers.stop()


def closes(voice):
    return {job.closes for job in voice.jobs}


@pytest.mark.parametrize("voice", [cpu_voice(max_threads=2), gpu_voice(), step_voice()])
async def test_every_job_is_closed_once(workers, voice):
    await warm_up(workers, voice)
    assert closes(voice) == {1}
    assert not any(job.was_misused for job in voice.jobs)


@pytest.mark.parametrize("nth_job", [1, 2], ids=["outside the slots", "in a slot"])
@pytest.mark.parametrize("ending", [RuntimeError, asyncio.CancelledError])
async def test_a_failed_or_cancelled_job_is_closed_after_its_pass(workers, nth_job, ending):
    voice, entered, released = cpu_voice(), threading.Event(), threading.Event()
    advance = voice.advance

    def hold_and_fail(jobs, threads):
        if len(voice.jobs) < nth_job:
            return advance(jobs, threads)
        entered.set()
        released.wait(PATIENCE_S)
        raise RuntimeError("no device")

    voice.advance = hold_and_fail
    warming = asyncio.create_task(warm_up(workers, voice))
    await wait_until(entered.is_set)
    if ending is asyncio.CancelledError:
        warming.cancel()
        await asyncio.wait([warming])
    assert voice.jobs[-1].closes == 0

    released.set()
    with pytest.raises(ending):
        await warming
    await wait_until(lambda: voice.jobs[-1].closes)
    assert closes(voice) == {1}
