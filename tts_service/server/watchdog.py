"""The liveness watchdog: it fails liveness while a slot is stuck or a device is dead."""

import asyncio
import logging
from collections.abc import AsyncIterator

from tts_service.scheduler.workers import Workers

log = logging.getLogger(__name__)

_MAX_POLL_S = 1.0


async def liveness_changes(workers: Workers, stuck_s: float) -> AsyncIterator[bool]:
    """Yields each change of liveness. It also fails the turns of a slot that is stuck."""
    was_alive = True
    while True:
        await asyncio.sleep(min(stuck_s / 4, _MAX_POLL_S))
        stuck = workers.give_up_on_stuck(stuck_s)
        is_alive = not stuck and not workers.has_dead_device
        if is_alive == was_alive:
            continue
        if stuck:
            log.error("a slot has been stuck for %g s, so liveness fails", stuck_s)
        elif not is_alive:
            log.error("every pass on a device fails, so liveness does too")
        else:
            log.warning("the slots work again")
        was_alive = is_alive
        yield is_alive
