"""How many steps a segment gets: the most that the deadlines and the load allow.

A step-based model must know the count before its first step. Until then a segment is costed at its
floor, so that admission refuses a turn only when fewer steps could not have made room for it.
"""

import math
from collections.abc import Sequence
from operator import itemgetter

from tts_service.engines.protocol import STEP
from tts_service.scheduler import admission
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.deadlines import Candidate, shared_work
from tts_service.scheduler.device import Device
from tts_service.scheduler.request import SchedulingParams, StepPlan, StepReason

FLOOR_AT = 0.6
"""Steps reach their floor at this part of the load at which turns are refused."""


def plan(
    config: SchedulerConfig, params: SchedulingParams, max_steps: int, characters: int
) -> StepPlan | None:
    """The range of steps for a segment, before load is taken into account."""
    if not max_steps:
        return None
    ceiling = min(config.step_table.ceiling(characters), max_steps)
    floor = min(config.min_steps, ceiling)
    if params.steps:
        return StepPlan(floor, ceiling, [params.steps], StepReason.PINNED)
    if params.is_batch:
        return StepPlan(floor, ceiling, [ceiling], StepReason.BATCH)
    return StepPlan(floor, ceiling, range(floor, ceiling + 1))


def choose(
    device: Device,
    candidate: Candidate,
    steps: StepPlan,
    interactive: Sequence[Candidate],
    now: float,
) -> tuple[int, StepReason]:
    """The count for a segment whose plan left it open."""
    in_time = steps.floor + _extra_steps_in_time(device, candidate, interactive, now)
    sustainable = (
        steps.floor * FLOOR_AT * admission.headroom(device, candidate.segment.request, now)
    )
    count = min(in_time, sustainable)
    if count >= steps.ceiling:
        return steps.ceiling, StepReason.CEILING
    reason = StepReason.DEADLINE if in_time <= sustainable else StepReason.LOAD
    return math.floor(max(count, steps.floor)), reason


def _extra_steps_in_time(
    device: Device, candidate: Candidate, interactive: Sequence[Candidate], now: float
) -> float:
    request = candidate.segment.request
    step = [work_item for work_item in candidate.segment.upcoming if work_item.kind == STEP][:1]
    batch_size = sum(other.segment.request.costs is request.costs for other in interactive)
    alone, shared = request.costs.work_seconds(step), request.costs.work_seconds(step, batch_size)
    if not shared:
        return math.inf

    def time_left(other: Candidate) -> float:
        # Part of a listener's time is left for the turns that will start meanwhile.
        share = 1.0 if other.is_starting else device.config.utilization
        return share * (device.wanted_at(other) - now)

    # Its own steps run one after another, however many slots there are.
    own_time = time_left(candidate)
    extra = (own_time - candidate.work) / alone

    # Each further step also delays all that is due with it or after it.
    slots, total = device.slots_for(request), 0.0
    queue = zip(map(time_left, interactive), shared_work(interactive), strict=True)
    for left, work in sorted(queue, key=itemgetter(0)):
        total += work
        if left >= own_time:
            extra = min(extra, (left * slots - total) / shared)
    return extra
