"""What an idle slot runs next.

The slot goes through the tasks that could run, in this order:

1. turns that wait for their first sound, oldest first;
2. batch work, if it is owed its share;
3. listeners, the one that would run dry soonest first;
4. batch work.

It takes the first whose work item makes nobody late who is due before it. So a new turn speaks at
once while the listeners can spare the time, and the order falls back to earliest deadline when
they cannot. The task that is due first always passes that test, so nothing starves. The slot then
adds the tasks that can share the pass, for as long as that, too, makes nobody late.
"""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter

from tts_service.scheduler import steps
from tts_service.scheduler.deadlines import MARGIN_S, Candidate, slacks
from tts_service.scheduler.device import Batch, Device
from tts_service.scheduler.request import Request

BATCH_SHARE = 0.05
BATCH_GRACE_S = 1.0
"""How long batch work that is owed its share still yields to listeners at risk."""
LONG_PASS_S = 0.15


def take(device: Device, now: float) -> Batch | None:
    """Begin a pass, if there is an idle slot and work for it."""
    if not device.idle_slots:
        return None
    candidates = [
        candidate
        for candidate in device.candidates(now)
        if device.has_room_for(candidate.task.request)
    ]
    candidates = [
        candidate
        for candidate in candidates
        if not _would_crowd_out(device, candidate, candidates, now)
    ]
    if not candidates:
        return None

    listening = sorted(
        (c for c in candidates if not c.task.request.params.is_batch), key=attrgetter("due")
    )
    batch = sorted(
        (candidate for candidate in candidates if candidate.task.request.params.is_batch),
        key=attrgetter("task.request.served_at"),
    )
    for candidate in batch:
        candidate.due = device.batch_owed_at + BATCH_GRACE_S
    owed = 1 if device.batch_owed_at <= now else 0
    preferred = [
        *(candidate for candidate in listening if candidate.is_starting),
        *batch[:owed],
        *(candidate for candidate in listening if not candidate.is_starting),
        *batch[owed:],
    ]

    for leader in preferred:
        due_before = [candidate for candidate in listening if candidate.due < leader.due]
        if all(leader.cost <= spare for spare in _slacks(device, due_before, now)):
            members = _gather(device, leader, preferred, listening, now)
            for candidate in members:
                _settle_steps(device, candidate, listening, now)
            return _begin(device, members, _width(device, leader, len(candidates)), now)
    return None


def _slacks(device: Device, candidates: Sequence[Candidate], now: float) -> Iterator[float]:
    return slacks(candidates, device.others_free_at(candidates, now), now)


def _settle_steps(
    device: Device, candidate: Candidate, listening: Sequence[Candidate], now: float
) -> None:
    if (open_steps := candidate.task.steps) and open_steps.reason is None:
        candidate.task.settle_steps(
            open_steps, *steps.choose(device, candidate, open_steps, listening, now)
        )


def _would_crowd_out(
    device: Device, candidate: Candidate, candidates: Sequence[Candidate], now: float
) -> bool:
    """Whether a long work item would take the last slot from listeners who live on short ones."""
    if candidate.cost <= LONG_PASS_S:
        return False
    if sum(run.forecast_s > LONG_PASS_S for run in device.passes) < device.slots - 1:
        return False

    def needs_short_passes(request: Request) -> bool:
        is_other_voice = request.costs is not candidate.task.request.costs
        return (
            is_other_voice
            and not request.params.is_batch
            and request.costs.per_pass.value < LONG_PASS_S
        )

    if device.slots > 1:
        return any(needs_short_passes(request) for request in device.requests)
    # A single slot cannot be kept free, so those listeners first get the lead to sit it out.
    short = (c for c in candidates if c.cost <= LONG_PASS_S and needs_short_passes(c.task.request))
    return any(other.due < now + candidate.cost for other in short)


def _gather(
    device: Device,
    leader: Candidate,
    preferred: Sequence[Candidate],
    listening: Sequence[Candidate],
    now: float,
) -> list[Candidate]:
    """The leader, and whoever can share its pass without making anyone late."""
    request, work_item = leader.task.request, leader.task.upcoming[0]
    room = request.voice.info.max_batch - 1
    if not room or leader.task.runs_alone:
        return [leader]

    def can_join(candidate: Candidate) -> bool:
        task = candidate.task
        same_work = task.request.costs is request.costs and task.upcoming[0].kind == work_item.kind
        return same_work and not task.runs_alone

    def limit(candidate: Candidate, due: float) -> float:
        return candidate.cost + (due - now) / len(candidate.task.upcoming)

    joiners = [candidate for candidate in listening if can_join(candidate)]
    deadlines = [
        *_slacks(device, [candidate for candidate in listening if not can_join(candidate)], now),
        *(limit(candidate, candidate.due) for candidate in joiners),
    ]
    targets = [limit(c, device.wanted_at(c) - c.work) for c in joiners if c.is_starting]
    # The next turn to arrive waits for this pass, hence the ceiling.
    ceiling = max(device.first_audio_s / 2, 2 * leader.cost)
    budget = min([ceiling, *deadlines, *targets])
    # Once someone is late anyway, a fuller pass is the way to catch up, if it saves enough.
    catch_up_budget = min([ceiling, *(each for each in deadlines if each >= leader.cost)])

    members, size = [leader], work_item.size
    for candidate in [c for c in preferred if c is not leader and can_join(c)][:room]:
        added = candidate.task.upcoming[0]
        size += added.size
        allowed = catch_up_budget if request.costs.is_worth_sharing(added) else budget
        if request.costs.pass_seconds(work_item.kind, size) > allowed:
            break
        members.append(candidate)
    return members


def _width(device: Device, leader: Candidate, candidates: int) -> int:
    """A first sound may borrow a slot that nobody else wants."""
    request = leader.task.request
    is_awaited = leader.is_starting and not request.params.is_batch
    threads = request.voice.info.max_threads
    return threads if is_awaited and device.idle_slots - candidates >= threads - 1 else 1


def _begin(device: Device, members: Sequence[Candidate], width: int, now: float) -> Batch:
    tasks = [candidate.task for candidate in members]
    work_items = [task.upcoming[0] for task in tasks]
    request = tasks[0].request
    forecast = request.costs.pass_seconds(
        work_items[0].kind, sum(work_item.size for work_item in work_items)
    )
    if request.params.is_batch:
        # Batch work neither saves up its share for long, nor runs into debt on idle slots.
        since = min(max(device.batch_owed_at, now - BATCH_GRACE_S), now)
        device.batch_owed_at = since + forecast / (BATCH_SHARE * device.slots)
    for candidate in members:
        task = candidate.task
        task.running, task.request.served_at = True, now
        is_playing = not (
            candidate.is_starting
            or task.request.params.is_batch
            or task.request.listener.clock.paused
        )
        task.needed_at = candidate.due + candidate.work + MARGIN_S if is_playing else math.inf
    slot = min(set(range(device.slots)) - {run.slot for run in device.passes})
    jobs = [task.job for task in tasks if task.job]
    device.passes.append(Batch(request.voice, tasks, jobs, work_items, slot, now, forecast, width))
    return device.passes[-1]
