"""Runs a voice before the first turn does, and gives the scheduler its first measurements."""

import asyncio
from dataclasses import replace
from typing import Any

from tts_service.engines.protocol import SynthesisInput, Voice
from tts_service.scheduler.request import QueuedSegment, SchedulingParams, StepReason, Steps
from tts_service.scheduler.workers import Workers
from tts_service.telemetry.timings import now

_MOST_BATCH_SIZE = 8


async def warm_up(scheduler: Workers, voice: Voice[Any]) -> None:
    synthesis_input = voice.sample_input
    # A model's first passes allocate its memory, and would be taken for its usual cost.
    await asyncio.to_thread(_run_unmeasured, voice, synthesis_input)
    if 1 < voice.info.max_threads <= scheduler.slots(voice.info.device):
        await asyncio.to_thread(_open_wide, voice, synthesis_input)
    # Two lengths tell the fixed part of a pass from the part that grows.
    short = replace(synthesis_input, words=synthesis_input.words[:2])
    await _run_measured(scheduler, voice, short)
    await _run_measured(scheduler, voice, synthesis_input)
    if (batch_size := min(voice.info.max_batch, _MOST_BATCH_SIZE)) > 1:
        # Without this, a burst on a cold server would be judged as if batching saved nothing.
        runs = (_run_measured(scheduler, voice, short) for _ in range(batch_size))
        await asyncio.gather(*runs)


def _run_unmeasured(voice: Voice[Any], synthesis_input: SynthesisInput) -> None:
    job = voice.start(synthesis_input)
    while job.upcoming():
        voice.advance([job])


def _open_wide(voice: Voice[Any], synthesis_input: SynthesisInput) -> None:
    """Only the way to a first sound is ever run wide."""
    job = voice.start(synthesis_input)
    while job.upcoming() and not len(voice.advance([job], voice.info.max_threads)[0].samples):
        pass


async def _run_measured(
    scheduler: Workers, voice: Voice[Any], synthesis_input: SynthesisInput
) -> None:
    changed = asyncio.Event()
    # Batch work is never given a second slot, so it shows what one slot can do.
    request = scheduler.open(voice, SchedulingParams(is_batch=True), None, changed.set)
    task = QueuedSegment(
        request,
        synthesis_input,
        voice.start(synthesis_input),
        characters=0,
        pause=0,
        submitted_at=now(),
    )
    if synthesis_input.steps:
        floor = min(scheduler.step_rules.floor, voice.info.max_steps)
        task.steps = Steps(floor, floor, StepReason.PINNED)
    request.add(task)
    try:
        scheduler.admit(request)
        while task.job:
            await changed.wait()
            changed.clear()
            request.send(task, task.made, now())
            scheduler.notice(request)
    finally:
        scheduler.close(request, may_retry=False)
    if task.error:
        raise task.error
