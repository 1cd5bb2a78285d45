"""Runs a voice before the first turn does, and gives the scheduler its first measurements."""

import asyncio
from dataclasses import replace
from typing import Any

from tts_service.engines.protocol import Script, Voice
from tts_service.scheduler.lanes import StepReason, Steps, Task, Terms
from tts_service.scheduler.slots import Scheduler
from tts_service.timings import now

_MOST_COMPANY = 8


async def warm_up(scheduler: Scheduler, voice: Voice[Any]) -> None:
    script = voice.sample_script
    # A model's first passes allocate its memory, and would be taken for its usual cost.
    await asyncio.to_thread(_run_unmeasured, voice, script)
    # Two lengths tell the fixed part of a pass from the part that grows. Batch work is never
    # given a second slot, so it shows what one slot can do.
    short, batch = replace(script, sayings=script.sayings[:2]), Terms(is_batch=True)
    await _run_measured(scheduler, voice, short, batch)
    await _run_measured(scheduler, voice, script, batch)
    if (company := min(voice.info.max_batch, _MOST_COMPANY)) > 1:
        # Without this, a burst on a cold server would be judged as if batching saved nothing.
        runs = (_run_measured(scheduler, voice, short, batch) for _ in range(company))
        await asyncio.gather(*runs)
    if hasattr(voice, "advance_wide"):
        await _run_measured(scheduler, voice, script, Terms())


def _run_unmeasured(voice: Voice[Any], script: Script) -> None:
    job = voice.start(script)
    while job.upcoming():
        voice.advance([job])


async def _run_measured(
    scheduler: Scheduler, voice: Voice[Any], script: Script, terms: Terms
) -> None:
    changed = asyncio.Event()
    lane = scheduler.open(voice, terms, None, changed.set)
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
