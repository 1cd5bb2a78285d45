"""The shell around the policy: a thread for each slot, and the real clock.

The policy is only ever touched from the event loop, so nothing here needs a lock.
"""

import asyncio
import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from tts_service.engines.protocol import AudioChunk, Voice
from tts_service.errors import Reason, TurnError
from tts_service.scheduler.device import Batch
from tts_service.scheduler.request import PlaybackSession, Request, SchedulingParams
from tts_service.scheduler.scheduler import Scheduler
from tts_service.scheduler.step_rules import StepRules
from tts_service.scheduler.types import Ordering
from tts_service.telemetry.timings import now

_LAST_PASS_S = 1.0
_FAULTS_OF_A_DEAD_DEVICE = 20
_DEAD_FOR_S = 120.0
_SLOT_NICENESS = 5


class Workers:
    def __init__(
        self, slots: Mapping[str, int], first_audio_s: float, step_rules: StepRules
    ) -> None:
        self.step_rules = step_rules
        self._policy = Scheduler(slots, first_audio_s)
        self._loop = asyncio.get_running_loop()
        self._threads = {
            device: ThreadPoolExecutor(count, f"slot-{device}", _yield_to_the_loop)
            for device, count in slots.items()
        }
        self._timer: asyncio.TimerHandle | None = None
        self._is_due = self._stopped = False

    def open(
        self,
        voice: Voice[Any],
        params: SchedulingParams,
        ordering: Ordering | None,
        wake: Callable[[], None],
    ) -> Request:
        return self._policy.open(voice, params, ordering, wake, now())

    def skip_index(self, ordering: Ordering) -> None:
        # An index that another call holds is not this call's to give up.
        with suppress(TurnError):
            self._floor_moved(self._policy.skip_index(ordering, now()))

    def admit(self, request: Request) -> None:
        self._policy.admit(request, now())
        self._dispatch()

    def close(self, request: Request, *, may_retry: bool) -> None:
        self._policy.close(request, now(), may_retry=may_retry)
        self._floor_moved(request.listener)

    def notice(self, request: Request) -> None:
        """Call it after changing a request. Many changes in one turn of the loop cost one look."""
        if request.admitted and request.listener.not_before == -math.inf and not self._is_due:
            self._is_due = True
            self._loop.call_soon(self._dispatch)

    def slots(self, device: str) -> int:
        return self._policy.devices[device].slots

    def busy_seconds(self, device: str) -> float:
        return self._policy.devices[device].busy_s

    def give_up_on_stuck(self, after_s: float) -> int:
        """Fail the turns of passes that have run for too long, and count the slots so held."""
        stuck = [run for run in self._running() if now() - run.started_at > after_s]
        for run in stuck:
            for task in run.tasks:
                task.error = TurnError(
                    Reason.ENGINE_FAULT, f"the model has not answered for {after_s:g} s"
                )
                task.request.wake()
        return len(stuck)

    @property
    def has_dead_device(self) -> bool:
        """Whether every pass fails, as after a fault that takes a GPU's context with it."""
        # It lapses, because a replica that is not ready gets no pass with which to clear its name.
        return any(
            device.faults_in_a_row >= _FAULTS_OF_A_DEAD_DEVICE
            and now() - device.last_fault_at < _DEAD_FOR_S
            for device in self._policy.devices.values()
        )

    async def stop(self) -> None:
        """Start nothing more, and give the passes that are running a moment to end."""
        self._stopped = True
        for threads in self._threads.values():
            threads.shutdown(wait=False)
        gives_up_at = now() + _LAST_PASS_S
        while self._running() and now() < gives_up_at:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    def _dispatch(self) -> None:
        self._is_due = False
        if self._stopped:
            return
        for run in self._policy.take(now()):
            self._threads[run.voice.info.device].submit(self._run_in_slot, run)
        if self._timer:
            self._timer.cancel()
        if (wake_at := self._policy.wake_at) < math.inf:
            self._timer = self._loop.call_later(wake_at - now(), self._dispatch)

    def _running(self) -> list[Batch]:
        return [run for device in self._policy.devices.values() for run in device.passes]

    def _run_in_slot(self, run: Batch) -> None:
        began = now()
        outcome: Sequence[AudioChunk] | Exception
        try:
            outcome = run.voice.advance(run.jobs, run.width)
            if len(outcome) != len(run.jobs):
                raise ValueError(f"{len(run.jobs)} jobs made {len(outcome)} pieces")
        except Exception as error:
            outcome = error
        self._loop.call_soon_threadsafe(self._finish, run, outcome, began, now())

    def _finish(
        self, run: Batch, outcome: Sequence[AudioChunk] | Exception, began: float, ended: float
    ) -> None:
        self._policy.finish(run, outcome, began, ended)
        for task in run.tasks:
            task.request.wake()
        self._dispatch()

    def _floor_moved(self, listener: PlaybackSession) -> None:
        for request in listener.requests.values():
            request.wake()
        self._dispatch()


def _yield_to_the_loop() -> None:
    """Slots fill every core, and a refusal or a finished chunk should not queue behind them."""
    if sys.platform == "linux":  # Elsewhere this would lower the whole process.
        with suppress(OSError):
            os.nice(_SLOT_NICENESS)
