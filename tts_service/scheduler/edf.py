"""What an idle slot runs next: earliest deadline first, with slack spent on first audio.

The slot goes through the segments that could run, in this order:

1. those of turns that wait for their first audio, oldest first;
2. batch-priority work, if it is owed its share;
3. those of playing listeners, the earliest underrun first;
4. batch-priority work: API keys take turns, and each one's oldest turn goes first, unless its
   voice runs in batches.

It picks the first whose work item makes nobody late who is due before it. So a new turn speaks at
once while the listeners have slack, and the order falls back to earliest deadline when they have
none. The segment that is due first always passes that test, so nothing starves. The slot then adds
the segments that can share the batch, for as long as that, too, makes nobody late.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from tts_service.scheduler.deadlines import Candidate, slacks
from tts_service.scheduler.device import Device
from tts_service.scheduler.memory import within_budget
from tts_service.scheduler.request import Request

BATCH_SHARE = 0.05
"""The part of a device that batch-priority work gets under any load."""
BATCH_GRACE_S = 1.0
"""How long such work that is owed its share still yields to listeners at risk."""
LONG_PASS_S = 0.15


@dataclass(frozen=True, slots=True)
class Waiting:
    """The candidates that an idle slot may run."""

    interactive: Sequence[Candidate]
    """The earliest deadline first."""
    batch_priority: Sequence[Candidate]
    """The least recently served API key first. Within a key, by age or in rotation."""


def waiting(device: Device, now: float) -> Waiting:
    runnable = [c for c in device.candidates(now) if device.has_room_for(c.segment.request)]
    if device.holding_memory:
        runnable = within_budget(device, runnable, now)
    interactive, batch_priority = [], []
    for candidate in [c for c in runnable if not _would_crowd_out(device, c, runnable, now)]:
        if candidate.segment.request.params.is_batch:
            candidate.due = device.batch_owed_at + BATCH_GRACE_S
            batch_priority.append(candidate)
        else:
            interactive.append(candidate)
    interactive.sort(key=attrgetter("due"))
    if batch_priority:
        in_order = sorted(device.requests, key=attrgetter("served_at"))
        served_at = {each.params.owner: each.served_at for each in in_order if each.params.is_batch}
        # Turns that can share a pass take turns, so that they reach the same kind of work item.
        batch_priority.sort(key=lambda each: _rotation(each.segment.request))
        batch_priority.sort(key=lambda each: served_at[each.segment.request.params.owner])
    return Waiting(interactive, batch_priority)


def pick(device: Device, waiting: Waiting, now: float) -> list[Candidate]:
    """The next batch, with its leader first. Empty if there is nothing to run."""
    interactive, owed = waiting.interactive, 1 if device.batch_owed_at <= now else 0
    preferred = [
        *(candidate for candidate in interactive if candidate.is_starting),
        *waiting.batch_priority[:owed],
        *(candidate for candidate in interactive if not candidate.is_starting),
        *waiting.batch_priority[owed:],
    ]
    for leader in preferred:
        due_before = [candidate for candidate in interactive if candidate.due < leader.due]
        if all(leader.cost <= slack for slack in _slacks(device, due_before, now)):
            return _fill_batch(device, leader, preferred, interactive, now)
    return []


def encoder_before(device: Device, picked: Sequence[Candidate], now: float) -> Request | None:
    """The request whose encoding should have the slot, rather than the batch that was picked."""

    def due(request: Request) -> float:
        if not request.params.is_batch:
            return request.underrun_at(now)
        return now + BATCH_GRACE_S if device.batch_owed_at <= now else math.inf

    request = min(device.to_encode, key=due, default=None)
    if not (request and picked) or picked[0].segment.request.params.is_batch:
        return request
    return request if due(request) < picked[0].due and not picked[0].is_starting else None


def threads_for(device: Device, leader: Candidate, waiting: Waiting) -> int:
    """A batch's intra-op threads. First audio may borrow slots that nobody else is waiting for."""
    request = leader.segment.request
    is_awaited = leader.is_starting and not request.params.is_batch
    spare = device.idle_slots - len(waiting.interactive) - len(waiting.batch_priority)
    threads = request.voice.info.max_threads
    return threads if is_awaited and spare >= threads - 1 else 1


def next_owed_at(device: Device, forecast_s: float, now: float) -> float:
    """When batch-priority work is owed its share again, after a pass of `forecast_s`."""
    # It neither saves up its share for long, nor runs into debt on idle slots.
    since = min(max(device.batch_owed_at, now - BATCH_GRACE_S), now)
    return since + forecast_s / (BATCH_SHARE * device.slots)


def _rotation(request: Request) -> float:
    return request.served_at if request.voice.info.max_batch > 1 else -math.inf


def _slacks(device: Device, candidates: Sequence[Candidate], now: float) -> Iterator[float]:
    return slacks(candidates, device.others_free_at(candidates, now), now)


def _would_crowd_out(
    device: Device, candidate: Candidate, candidates: Sequence[Candidate], now: float
) -> bool:
    """Whether a long work item would take the last slot from listeners of a faster voice."""
    if candidate.cost <= LONG_PASS_S:
        return False
    if sum(batch.forecast_s > LONG_PASS_S for batch in device.running) < device.slots - 1:
        return False

    def needs_short_passes(request: Request) -> bool:
        is_other_voice = request.costs is not candidate.segment.request.costs
        return (
            is_other_voice
            and not request.params.is_batch
            and request.costs.per_pass.value < LONG_PASS_S
        )

    if device.slots > 1:
        return any(needs_short_passes(request) for request in device.requests)
    # A single slot cannot be kept free, so those listeners first buffer enough to wait it out.
    short = (
        c for c in candidates if c.cost <= LONG_PASS_S and needs_short_passes(c.segment.request)
    )
    return any(other.due < now + candidate.cost for other in short)


def _fill_batch(
    device: Device,
    leader: Candidate,
    preferred: Sequence[Candidate],
    interactive: Sequence[Candidate],
    now: float,
) -> list[Candidate]:
    """The leader, and whoever can share its batch without making anyone late."""
    request, work_item = leader.segment.request, leader.segment.upcoming[0]
    room = request.voice.info.max_batch - 1
    if not room or leader.segment.runs_alone:
        return [leader]

    def can_join(candidate: Candidate) -> bool:
        segment = candidate.segment
        same_work = (
            segment.request.costs is request.costs and segment.upcoming[0].kind == work_item.kind
        )
        return same_work and not segment.runs_alone

    def limit(candidate: Candidate, due: float) -> float:
        return candidate.cost + (due - now) / len(candidate.segment.upcoming)

    joiners = [candidate for candidate in interactive if can_join(candidate)]
    deadlines = [
        *_slacks(device, [candidate for candidate in interactive if not can_join(candidate)], now),
        *(limit(candidate, candidate.due) for candidate in joiners),
    ]
    targets = [limit(c, device.wanted_at(c) - c.work) for c in joiners if c.is_starting]
    # The next turn to arrive waits for this pass, hence the ceiling.
    ceiling = max(device.config.first_audio_s / 2, 2 * leader.cost)
    budget = min([ceiling, *deadlines, *targets])
    # Once someone is late anyway, a fuller batch is the way to catch up, if it saves enough.
    catch_up_budget = min([ceiling, *(each for each in deadlines if each >= leader.cost)])

    members, size = [leader], work_item.size
    for candidate in [c for c in preferred if c is not leader and can_join(c)][:room]:
        added = candidate.segment.upcoming[0]
        size += added.size
        allowed = catch_up_budget if request.costs.is_worth_sharing(added) else budget
        if request.costs.pass_seconds(work_item.kind, size) > allowed:
            break
        members.append(candidate)
    return members
