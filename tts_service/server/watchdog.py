"""The liveness watchdog: it fails liveness while a slot is stuck or a device is dead."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

from tts_service.engines.protocol import Voice
from tts_service.limits import Limits
from tts_service.scheduler.warm_up import measure
from tts_service.scheduler.workers import Workers
from tts_service.telemetry.timings import now

log = logging.getLogger(__name__)

_MAX_POLL_S = 1.0


async def watch_until_dead(
    workers: Workers,
    voices: Collection[Voice[Any]],
    limits: Limits,
    set_alive: Callable[[bool], Awaitable[None]],
) -> None:
    """Reports each change of liveness, and returns once it has failed for `dead_s`.

    It also fails the turns of a slot that is stuck.
    """
    failed_at: float | None = None
    while True:
        await asyncio.sleep(min(limits.stuck_s / 4, _MAX_POLL_S))
        stuck = workers.give_up_on_stuck(limits.stuck_s)
        is_over = failed_at is not None and now() - failed_at >= limits.dead_s
        if is_over and not stuck:
            await _try_samples(workers, voices, limits.stuck_s)
        if not stuck and not workers.has_dead_device:
            if failed_at is not None:
                failed_at = None
                log.warning("the slots work again")
                await set_alive(True)
        elif is_over:
            log.error("liveness has failed for %g s, so the process exits", limits.dead_s)
            return
        elif failed_at is None:
            if stuck:
                log.error("a slot has been stuck for %g s, so liveness fails", limits.stuck_s)
            else:
                log.error("every pass on a device fails, so liveness does too")
            failed_at = now()
            await set_alive(False)


async def _try_samples(workers: Workers, voices: Collection[Voice[Any]], within_s: float) -> None:
    """One caller's bad text can fail pass after pass too. A sound pass clears the device."""
    with suppress(TimeoutError):
        async with asyncio.timeout(within_s):
            for voice in [*voices]:
                if workers.has_dead_device and voice in voices:
                    with suppress(Exception):
                        await measure(workers.scheduler, voice)
