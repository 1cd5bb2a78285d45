"""Measures a voice on its own sample: before the first turn, and again after a slow spell."""

import asyncio
import math
from collections.abc import Collection
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tts_service.engines.protocol import SynthesisInput, Voice
from tts_service.scheduler.request import SchedulingParams, StepPlan, StepReason
from tts_service.scheduler.scheduler import Scheduler
from tts_service.scheduler.workers import Workers
from tts_service.telemetry.timings import SegmentTimings, now
from tts_service.text.types import Ending, TextSegment

IDLE_S = 3.0
_LARGEST_BATCH = 8
_NO_TEXT = TextSegment("", 0, 0, (), Ending.NONE)
_PARAMS = SchedulingParams(owner="warm up", is_batch=True, max_wait_s=math.inf)
"""Batch priority never gets a second thread, so it shows what one slot can do. No API key can have
this name, so no caller's backlog holds it up."""


async def warm_up(
    workers: Workers, voice: Voice[Any], executor: Executor | None = None, *, is_cold: bool = True
) -> None:
    """A cold model's first passes run on `executor`, and all others in the slots' spare time."""
    scheduler, info = workers.scheduler, voice.info
    if is_cold:  # Its first passes allocate its memory, and would be taken for its usual cost.
        await _run_unmeasured(voice, 1, executor)
        if 1 < info.max_threads <= scheduler.config.slots[info.device]:
            await _run_unmeasured(voice, info.max_threads, executor)
    await measure(scheduler, voice)


async def remeasure_when_idle(
    workers: Workers, voices: Collection[Voice[Any]], idle_s: float = IDLE_S
) -> None:
    """Runs for ever. Only passes change a cost, so an idle server would keep a slow spell's."""
    scheduler, busy_s = workers.scheduler, 0.0
    devices = scheduler.devices.values()
    while True:
        await asyncio.sleep(idle_s)
        before_s, busy_s = busy_s, sum(device.busy_s for device in devices)
        if busy_s > before_s or any(device.running for device in devices):
            continue
        for voice in [*voices]:  # They may be unloaded meanwhile.
            if voice in voices and (costs := scheduler.costs_of(voice)).is_doubtful:
                costs.forget_times()
                with suppress(Exception):  # Turns will meet the same fault, and report it.
                    await measure(scheduler, voice)


async def measure(scheduler: Scheduler, voice: Voice[Any]) -> None:
    info, sample = voice.info, voice.sample_input
    # Two lengths tell the fixed part of a pass from the part that grows.
    short = replace(sample, words=sample.words[:2])
    await _run_measured(scheduler, voice, short)
    await _run_measured(scheduler, voice, sample)
    if (batch_size := min(info.max_batch, _LARGEST_BATCH)) > 1:
        # Without this, a burst on a cold server would be judged as if batching saved nothing.
        await asyncio.gather(*(_run_measured(scheduler, voice, short) for _ in range(batch_size)))
    costs = scheduler.costs_of(voice)
    costs.lowest_measured = min(costs.lowest_measured, costs.per_audio_second.value)


async def _run_unmeasured(voice: Voice[Any], threads: int, executor: Executor | None) -> None:
    """Run the sample outside the slots. With several threads, stop at first audio as turns do."""
    job, advancing = voice.start(voice.sample_input), None
    try:
        while job.upcoming():
            advancing = asyncio.get_running_loop().run_in_executor(
                executor, voice.advance, [job], threads
            )
            (chunk,) = await asyncio.shield(advancing)
            if threads > 1 and len(chunk.samples):
                break
    finally:
        if advancing is None or advancing.done():
            job.close()
        else:  # Cancelled in the middle of a pass.
            advancing.add_done_callback(lambda _: job.close())


async def _run_measured(scheduler: Scheduler, voice: Voice[Any], sample: SynthesisInput) -> None:
    changed = asyncio.Event()
    floor = min(scheduler.config.min_steps, voice.info.max_steps)
    step_plan = StepPlan(floor, floor, [sample.steps], StepReason.PINNED) if sample.steps else None
    request = scheduler.open(voice, _PARAMS, changed.set, now())
    try:
        timings = SegmentTimings(now())
        scheduler.submit(request, _NO_TEXT, sample, timings, now(), step_plan=step_plan)
        scheduler.ask_for_room(request, now())
        (segment,) = request.segments
        while not segment.is_complete:
            await changed.wait()
            changed.clear()
            if segment.error:
                raise segment.error
            scheduler.read_audio(request, segment.made, now())
    finally:
        scheduler.close(request, now())
