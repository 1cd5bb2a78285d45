"""Deadlines and slack: when each segment is due, and how much time that leaves."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tts_service.scheduler.request import PlaybackSession, QueuedSegment

MARGIN_S = 0.02
"""Allowed for encoding, sending, and a forecast that was too low."""
START_DEADLINE_S = 2.0
"""The deadline of a first audio. It is loose, because a late start is better than a gap."""
OPENING_S = 1.0
"""A segment's first audio bears the cost of all its text. So it may be made this much sooner than
`max_lead_ms` allows, and can be due before the last of the segment before it."""
TICK_S = 0.1
"""Paced work for a voice with batches is released at multiples of this. Released one by one, each
listener's would take a pass of its own."""
AMPLE_LEAD_S = 1.0
"""With this much lead, work takes the tick after its audio may be sent, and not one before. The
audio then leaves with its batch, which saves waking the event loop for each listener."""
MISSED_BY_S = 0.1
"""A segment that would start this late is a longer pause already, and yields to other listeners."""


@dataclass(slots=True)
class Candidate:
    """A segment that is waiting for a slot."""

    segment: QueuedSegment
    due: float
    """The last moment at which the work for its next audio can begin."""
    is_starting: bool
    """Its listener is waiting for first audio, or for speech to resume after a pause."""
    cost: float
    """Seconds for its next work item, alone."""
    work: float
    """Seconds for all the work items until its next audio, alone."""
    allowed_at: float
    """When its turn's `max_lead_ms` lets it run."""

    @property
    def needed_at(self) -> float:
        """When its next audio would be too late. Never, unless its listener is playing."""
        request = self.segment.request
        if self.is_starting or request.params.is_batch or request.is_paused:
            return math.inf
        return self.due + self.work + MARGIN_S


def candidates_of(session: PlaybackSession, max_unsent_s: float, now: float) -> Iterator[Candidate]:
    clock = session.clock
    underrun_at = max(clock.underrun_at(now), clock.soonest_underrun_at)
    # Urgency is bounded by `soonest_underrun_at`, but pacing follows the reports as they are.
    reported_ahead_s = max(underrun_at - max(clock.underrun_at(now), now), 0.0)
    represented = None
    for segment, ahead in session.backlog():
        if ahead >= max_unsent_s:
            return
        request = segment.request
        if segment.running or not segment.upcoming or request is represented:
            continue
        # Without batches or steps to plan, the request's later segments can wait for this one.
        if request.voice.info.max_batch == 1 and not segment.steps and segment.unmade_s > OPENING_S:
            represented = request
        work = request.costs.work_seconds(segment.upcoming)
        # A session that has underrun keeps the time of the underrun, and so its priority.
        needed_at = max(underrun_at, now) + ahead if ahead else underrun_at
        due = needed_at - work - MARGIN_S
        is_opening = segment.made == 0
        is_starting = (is_opening and due < max(segment.runnable_at, now - MISSED_BY_S)) or (
            not ahead and underrun_at <= session.restarted_at
        )
        allowed_at = due - reported_ahead_s - request.params.max_lead_s - OPENING_S * is_opening
        if allowed_at > now and not clock.is_running(now):
            allowed_at = math.inf
        elif request.voice.info.max_batch > 1 and math.isfinite(allowed_at):
            if request.params.max_lead_s >= AMPLE_LEAD_S:
                allowed_at += work + MARGIN_S + TICK_S
            allowed_at = allowed_at // TICK_S * TICK_S
        yield Candidate(
            segment=segment,
            due=segment.runnable_at + START_DEADLINE_S if is_starting else due,
            is_starting=is_starting,
            cost=request.costs.work_seconds(segment.upcoming[:1])
            if len(segment.upcoming) > 1
            else work,
            work=work,
            allowed_at=allowed_at,
        )


def shared_work(candidates: Sequence[Candidate]) -> Iterator[float]:
    """Each candidate's slot time until its next audio, if those of one model are batched."""
    batch_size = Counter(candidate.segment.request.costs for candidate in candidates)
    for candidate in candidates:
        costs = candidate.segment.request.costs
        yield costs.work_seconds(candidate.segment.upcoming, batch_size[costs])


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
