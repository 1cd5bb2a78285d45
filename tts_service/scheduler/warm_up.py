"""Runs a voice before the first turn does, and gives the scheduler its first measurements."""

import asyncio
from dataclasses import replace
from typing import Any, cast

from tts_service.engines.protocol import WIDE_SLOTS, Script, Voice, Widens
from tts_service.scheduler.lanes import StepReason, Steps, Task, Terms
from tts_service.scheduler.slots import Scheduler
from tts_service.timings import now

_MOST_COMPANY = 8


async def warm_up(scheduler: Scheduler, voice: Voice[Any]) -> None:
    script = voice.sample_script
    # A model's first passes allocate its memory, and would be taken for its usual cost.
    await asyncio.to_thread(_run_unmeasured, voice, script)
    if hasattr(voice, "advance_wide") and scheduler.slots(voice.info.device) >= WIDE_SLOTS:
        await asyncio.to_thread(_open_wide, voice, script)
    # Two lengths tell the fixed part of a pass from the part that grows.
    short = replace(script, sayings=script.sayings[:2])
    await _run_measured(scheduler, voice, short)
    await _run_measured(scheduler, voice, script)
    if (company := min(voice.info.max_batch, _MOST_COMPANY)) > 1:
        # Without this, a burst on a cold server would be judged as if batching saved nothing.
        runs = (_run_measured(scheduler, voice, short) for _ in range(company))
        await asyncio.gather(*runs)


def _run_unmeasured(voice: Voice[Any], script: Script) -> None:
    job = voice.start(script)
    while job.upcoming():
        voice.advance([job])


def _open_wide(voice: Voice[Any], script: Script) -> None:
    """Only the way to a first sound is ever run wide."""
    job = voice.start(script)
    while job.upcoming() and not len(cast(Widens, voice).advance_wide(job).samples):
        pass


async def _run_measured(scheduler: Scheduler, voice: Voice[Any], script: Script) -> None:
    changed = asyncio.Event()
    # Batch work is never given a second slot, so it shows what one slot can do.
    lane = scheduler.open(voice, Terms(is_batch=True), None, changed.set)
    task = Task(lane, script, voice.start(script), characters=0, pause=0, submitted_at=now())
    if script.steps:
        floor = min(scheduler.step_rules.floor, voice.info.max_steps)
        task.steps = Steps(floor, floor, StepReason.PINNED)
    lane.add(task)
    try:
        scheduler.admit(lane)
        while task.job:
            await changed.wait()
            changed.clear()
            lane.send(task, task.made, now())
            scheduler.notice(lane)
    finally:
        scheduler.close(lane, may_retry=False)
    if task.error:
        raise task.error
