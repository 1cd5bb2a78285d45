"""The scheduler's shell: a thread for each slot, and the real clock.

The scheduler is only ever called on the event loop, so nothing here needs a lock.
"""

import asyncio
import math
import os
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tts_service.engines.protocol import AudioChunk
from tts_service.scheduler.admission import current_load
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.device import CPU, Batch
from tts_service.scheduler.scheduler import Scheduler
from tts_service.telemetry import metrics
from tts_service.telemetry.timings import now

_LAST_PASS_S = 1.0
_SAMPLE_S = 1.0
_SLOT_NICENESS = 5


class Workers:
    """Runs the batches of its `scheduler`, which turns call directly."""

    def __init__(self, config: SchedulerConfig) -> None:
        self.scheduler = Scheduler(config, self._on_work)
        self._loop = asyncio.get_running_loop()
        self._threads = {
            device: ThreadPoolExecutor(count, f"slot-{device}", _lower_priority)
            for device, count in config.slots.items()
        }
        # No more threads than slots, and no higher priority, so that encoding cannot starve them.
        self.encoders = ThreadPoolExecutor(config.slots.get(CPU, 1), "encoder", _lower_priority)
        self._timer: asyncio.TimerHandle | None = None
        self._is_due = self._is_stopped = False
        self._sample_load(now(), time.thread_time())

    def busy_seconds(self, device: str) -> float:
        return self.scheduler.devices[device].busy_s

    def give_up_on_stuck(self, after_s: float) -> int:
        """Fail the turns of batches that have run for too long, and count those batches."""
        return self.scheduler.fail_stuck(after_s, now())

    @property
    def has_dead_device(self) -> bool:
        return self.scheduler.has_dead_device(now())

    async def stop(self) -> None:
        """Start nothing more, and give the passes that are running a moment to end."""
        self._is_stopped = True
        for threads in (self.encoders, *self._threads.values()):
            threads.shutdown(wait=False)
        devices, gives_up_at = self.scheduler.devices.values(), now() + _LAST_PASS_S
        while any(device.running for device in devices) and now() < gives_up_at:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    def _sample_load(self, last_at: float, last_cpu_s: float) -> None:
        """On a timer, because metrics are collected on other threads."""
        at, cpu_s = now(), time.thread_time()
        metrics.loop_busy.add(cpu_s - last_cpu_s)
        for name, device in self.scheduler.devices.items():
            metrics.load.add(current_load(device, at) * (at - last_at), {"device": name})
        if not self._is_stopped:
            self._loop.call_later(_SAMPLE_S, self._sample_load, at, cpu_s)

    def _on_work(self, urgent: bool) -> None:
        if urgent:
            self._dispatch()
        elif not self._is_due:  # Many changes in one iteration of the loop cost one dispatch.
            self._is_due = True
            self._loop.call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._is_due = False
        if self._is_stopped:
            return
        for batch in self.scheduler.schedule(now()):
            self._threads[batch.voice.info.device].submit(self._run_in_slot, batch)
        if self._timer:
            self._timer.cancel()
        if (wake_at := self.scheduler.wake_at) < math.inf:
            self._timer = self._loop.call_later(wake_at - now(), self._dispatch)

    def _run_in_slot(self, batch: Batch) -> None:
        began_at, cpu_before_s = now(), time.thread_time()
        outcome: Sequence[AudioChunk] | Exception
        try:
            outcome = batch.voice.advance(batch.jobs, batch.threads)
            if len(outcome) != len(batch.jobs):
                raise ValueError(f"{len(batch.jobs)} jobs made {len(outcome)} chunks")
        except Exception as error:
            outcome = error
        times = began_at, now(), time.thread_time() - cpu_before_s
        self._loop.call_soon_threadsafe(self.scheduler.finish, batch, outcome, *times)


def _lower_priority() -> None:
    """Let the event loop preempt this thread: slots fill every core, and audio must go out."""
    if sys.platform == "linux":  # Elsewhere this would lower the whole process.
        with suppress(OSError):
            os.nice(_SLOT_NICENESS)
