"""When each task is due, and how much time that leaves. Every decision reads these two things."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tts_service.scheduler.lanes import Listener, Task

MARGIN_S = 0.02
"""Allowed for encoding, sending, and a forecast that was too low."""
START_DEADLINE_S = 2.0
"""A late start is better than a gap, so a waiting turn outranks listeners only after this long."""
MAX_UNSENT_S = 30.0
"""Synthesis stops this far ahead of a client that is not reading."""


@dataclass(slots=True)
class Claim:
    """A task that wants a slot."""

    task: Task
    due: float
    """The last moment at which the work for its next audio can begin."""
    is_starting: bool
    """Its listener is waiting in a silence that the text caused, not the service."""
    cost: float
    """Seconds for its next quantum, alone."""
    work: float
    """Seconds for all the quanta until its next audio, alone."""
    allowed_at: float
    """When its turn's `max_lead_ms` lets it run."""


def claims_of(listener: Listener, now: float) -> Iterator[Claim]:
    clock = listener.clock
    dry_at = max(clock.dry_at(now), clock.soonest_dry_at)
    # Pacing does follow the reports, wherever they put the listener.
    reported_ahead_s = max(dry_at - max(clock.dry_at(now), now), 0.0)
    spoken_for = None
    for task, ahead in listener.backlog():
        if ahead >= MAX_UNSENT_S:
            return
        lane = task.lane
        if task.running or not task.upcoming or lane is spoken_for:
            continue
        # Without batches or steps to plan, a lane's later tasks matter only once this one runs.
        if lane.voice.info.max_batch == 1 and not task.steps:
            spoken_for = lane
        work = lane.costs.work_seconds(task.upcoming)
        # A listener that is dry now keeps the time at which it ran dry, and with it its place.
        needed_at = max(dry_at, now) + ahead if ahead else dry_at
        due = needed_at - work - MARGIN_S
        is_starting = task.made == 0 and due < task.submitted_at
        allowed_at = due - reported_ahead_s - lane.terms.max_lead_s
        if allowed_at > now and not clock.is_running(now):
            allowed_at = math.inf
        yield Claim(
            task=task,
            due=task.submitted_at + START_DEADLINE_S if is_starting else due,
            is_starting=is_starting,
            cost=lane.costs.work_seconds(task.upcoming[:1]) if len(task.upcoming) > 1 else work,
            work=work,
            allowed_at=allowed_at,
        )


def shared_work(claims: Sequence[Claim]) -> Iterator[float]:
    """Each claim's slot time until its next audio, given that a voice's claims share passes."""
    company = Counter(claim.task.lane.costs for claim in claims)
    for claim in claims:
        costs = claim.task.lane.costs
        yield costs.work_seconds(claim.task.upcoming, company[costs])


def slacks(claims: Sequence[Claim], others_free_at: Iterable[float], now: float) -> Iterator[float]:
    """For each of `claims`, in order of `due`: how long this slot can stay away from it.

    The work due up to a claim goes to the other slots as far as they have time for it. What is
    left over must fit into this slot, after whatever it does first.
    """
    free_at = [max(moment, now) for moment in others_free_at]
    total = 0.0
    for claim, work in zip(claims, shared_work(claims), strict=True):
        total += work
        deadline = claim.due + claim.work
        left_over = total - sum(deadline - free for free in free_at if free <= claim.due)
        yield deadline - now - max(left_over, claim.work) if left_over > 0 else math.inf
