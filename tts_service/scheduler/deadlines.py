"""When each task is due, and how much time that leaves. Every decision reads these two things."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tts_service.scheduler.request import PlaybackSession, QueuedSegment

MARGIN_S = 0.02
"""Allowed for encoding, sending, and a forecast that was too low."""
START_DEADLINE_S = 2.0
"""A late start is better than a gap, so a waiting turn outranks listeners only after this long."""
MAX_UNSENT_S = 30.0
"""Synthesis stops this far ahead of a client that is not reading."""


@dataclass(slots=True)
class Candidate:
    """A task that wants a slot."""

    task: QueuedSegment
    due: float
    """The last moment at which the work for its next audio can begin."""
    is_starting: bool
    """Its listener is waiting in a silence that the text caused, not the service."""
    cost: float
    """Seconds for its next work item, alone."""
    work: float
    """Seconds for all the work items until its next audio, alone."""
    allowed_at: float
    """When its turn's `max_lead_ms` lets it run."""


def candidates_of(listener: PlaybackSession, now: float) -> Iterator[Candidate]:
    clock = listener.clock
    underrun_at = max(clock.underrun_at(now), clock.soonest_underrun_at)
    # Pacing does follow the reports, wherever they put the listener.
    reported_ahead_s = max(underrun_at - max(clock.underrun_at(now), now), 0.0)
    spoken_for = None
    for task, ahead in listener.backlog():
        if ahead >= MAX_UNSENT_S:
            return
        request = task.request
        if task.running or not task.upcoming or request is spoken_for:
            continue
        # Without batches or steps to plan, a request's later tasks matter only once this one runs.
        if request.voice.info.max_batch == 1 and not task.steps:
            spoken_for = request
        work = request.costs.work_seconds(task.upcoming)
        # A listener that is dry now keeps the time at which it ran dry, and with it its place.
        needed_at = max(underrun_at, now) + ahead if ahead else underrun_at
        due = needed_at - work - MARGIN_S
        is_starting = task.made == 0 and due < task.submitted_at
        allowed_at = due - reported_ahead_s - request.params.max_lead_s
        if allowed_at > now and not clock.is_running(now):
            allowed_at = math.inf
        yield Candidate(
            task=task,
            due=task.submitted_at + START_DEADLINE_S if is_starting else due,
            is_starting=is_starting,
            cost=request.costs.work_seconds(task.upcoming[:1]) if len(task.upcoming) > 1 else work,
            work=work,
            allowed_at=allowed_at,
        )


def shared_work(candidates: Sequence[Candidate]) -> Iterator[float]:
    """Each candidate's slot time until its next audio, given that a voice's candidates share passes."""
    batch_size = Counter(candidate.task.request.costs for candidate in candidates)
    for candidate in candidates:
        costs = candidate.task.request.costs
        yield costs.work_seconds(candidate.task.upcoming, batch_size[costs])


def slacks(
    candidates: Sequence[Candidate], others_free_at: Iterable[float], now: float
) -> Iterator[float]:
    """For each of `candidates`, in order of `due`: how long this slot can stay away from it.

    The work due up to a candidate goes to the other slots as far as they have time for it. What is
    left over must fit into this slot, after whatever it does first.
    """
    free_at = [max(moment, now) for moment in others_free_at]
    total = 0.0
    for candidate, work in zip(candidates, shared_work(candidates), strict=True):
        total += work
        deadline = candidate.due + candidate.work
        left_over = total - sum(deadline - free for free in free_at if free <= candidate.due)
        yield deadline - now - max(left_over, candidate.work) if left_over > 0 else math.inf
