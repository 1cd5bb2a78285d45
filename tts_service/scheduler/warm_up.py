"""Runs a voice before the first turn does, and gives the scheduler its first measurements."""

import asyncio
from dataclasses import replace
from typing import Any

from tts_service.engines.protocol import SynthesisInput, Voice
from tts_service.scheduler.request import SchedulingParams, StepPlan, StepReason
from tts_service.scheduler.scheduler import Scheduler
from tts_service.scheduler.workers import Workers
from tts_service.telemetry.timings import SegmentTimings, now
from tts_service.text.types import Ending, TextSegment

_LARGEST_BATCH = 8
_NO_TEXT = TextSegment("", 0, 0, (), Ending.NONE)


async def warm_up(workers: Workers, voice: Voice[Any]) -> None:
    scheduler, info, sample = workers.scheduler, voice.info, voice.sample_input
    # A model's first passes allocate its memory, and would be taken for its usual cost.
    await _run_unmeasured(voice, threads=1)
    if 1 < info.max_threads <= scheduler.config.slots[info.device]:
        await _run_unmeasured(voice, info.max_threads)
    # Two lengths tell the fixed part of a pass from the part that grows.
    short = replace(sample, words=sample.words[:2])
    await _run_measured(scheduler, voice, short)
    await _run_measured(scheduler, voice, sample)
    if (batch_size := min(info.max_batch, _LARGEST_BATCH)) > 1:
        # Without this, a burst on a cold server would be judged as if batching saved nothing.
        await asyncio.gather(*(_run_measured(scheduler, voice, short) for _ in range(batch_size)))


async def _run_unmeasured(voice: Voice[Any], threads: int) -> None:
    """Run the sample outside the slots. With several threads, stop at first audio as turns do."""
    job, advancing = voice.start(voice.sample_input), None
    try:
        while job.upcoming():
            advancing = asyncio.get_running_loop().run_in_executor(
                None, voice.advance, [job], threads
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
    # Batch priority never gets a second thread, so it shows what one slot can do.
    request = scheduler.open(voice, SchedulingParams(is_batch=True), changed.set, now())
    try:
        timings = SegmentTimings(now())
        scheduler.submit(request, _NO_TEXT, sample, timings, now(), step_plan=step_plan)
        scheduler.admit(request, now())
        (segment,) = request.segments
        while not segment.is_complete:
            await changed.wait()
            changed.clear()
            if segment.error:
                raise segment.error
            scheduler.read_audio(request, segment.made, now())
    finally:
        scheduler.close(request, now())
