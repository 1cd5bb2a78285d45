"""What an idle slot runs next.

The slot goes through the tasks that could run, in this order:

1. turns that wait for their first sound, oldest first;
2. batch work, if it is owed its share;
3. listeners, the one that would run dry soonest first;
4. batch work.

It takes the first whose quantum makes nobody late who is due before it. So a new turn speaks at
once while the listeners can spare the time, and the order falls back to earliest deadline when
they cannot. The task that is due first always passes that test, so nothing starves. The slot then
adds the tasks that can share the pass, for as long as that, too, makes nobody late.
"""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter

from tts_service.engines.protocol import WIDE_SLOTS
from tts_service.scheduler import steps
from tts_service.scheduler.deadlines import MARGIN_S, Claim, slacks
from tts_service.scheduler.device import Device, Pass
from tts_service.scheduler.lanes import Lane

BATCH_SHARE = 0.05
BATCH_GRACE_S = 1.0
"""How long batch work that is owed its share still yields to listeners at risk."""
LONG_PASS_S = 0.15


def take(device: Device, now: float) -> Pass | None:
    """Begin a pass, if there is an idle slot and work for it."""
    if not device.idle_slots:
        return None
    claims = [claim for claim in device.claims(now) if device.has_room_for(claim.task.lane)]
    claims = [claim for claim in claims if not _would_crowd_out(device, claim, claims, now)]
    if not claims:
        return None

    listening = sorted((c for c in claims if not c.task.lane.terms.is_batch), key=attrgetter("due"))
    batch = sorted(
        (claim for claim in claims if claim.task.lane.terms.is_batch),
        key=attrgetter("task.lane.served_at"),
    )
    for claim in batch:
        claim.due = device.batch_owed_at + BATCH_GRACE_S
    owed = 1 if device.batch_owed_at <= now else 0
    preferred = [
        *(claim for claim in listening if claim.is_starting),
        *batch[:owed],
        *(claim for claim in listening if not claim.is_starting),
        *batch[owed:],
    ]

    for leader in preferred:
        due_before = [claim for claim in listening if claim.due < leader.due]
        if all(leader.cost <= spare for spare in _slacks(device, due_before, now)):
            members = _gather(device, leader, preferred, listening, now)
            for claim in members:
                _settle_steps(device, claim, listening, now)
            return _begin(device, members, _width(device, leader, len(claims)), now)
    return None


def _slacks(device: Device, claims: Sequence[Claim], now: float) -> Iterator[float]:
    return slacks(claims, device.others_free_at(claims, now), now)


def _settle_steps(device: Device, claim: Claim, listening: Sequence[Claim], now: float) -> None:
    if (open_steps := claim.task.steps) and open_steps.reason is None:
        claim.task.settle_steps(
            open_steps, *steps.choose(device, claim, open_steps, listening, now)
        )


def _would_crowd_out(device: Device, claim: Claim, claims: Sequence[Claim], now: float) -> bool:
    """Whether a long quantum would take the last slot from listeners who live on short ones."""
    if claim.cost <= LONG_PASS_S:
        return False
    if sum(run.forecast_s > LONG_PASS_S for run in device.passes) < device.slots - 1:
        return False

    def needs_short_passes(lane: Lane) -> bool:
        is_other_voice = lane.costs is not claim.task.lane.costs
        return (
            is_other_voice and not lane.terms.is_batch and lane.costs.per_pass.value < LONG_PASS_S
        )

    if device.slots > 1:
        return any(needs_short_passes(lane) for lane in device.lanes)
    # A single slot cannot be kept free, so those listeners first get the lead to sit it out.
    short = (c for c in claims if c.cost <= LONG_PASS_S and needs_short_passes(c.task.lane))
    return any(other.due < now + claim.cost for other in short)


def _gather(
    device: Device,
    leader: Claim,
    preferred: Sequence[Claim],
    listening: Sequence[Claim],
    now: float,
) -> list[Claim]:
    """The leader, and whoever can share its pass without making anyone late."""
    lane, quantum = leader.task.lane, leader.task.upcoming[0]
    room = lane.voice.info.max_batch - 1
    if not room or leader.task.runs_alone:
        return [leader]

    def can_join(claim: Claim) -> bool:
        task = claim.task
        same_work = task.lane.costs is lane.costs and task.upcoming[0].kind == quantum.kind
        return same_work and not task.runs_alone

    def limit(claim: Claim, due: float) -> float:
        return claim.cost + (due - now) / len(claim.task.upcoming)

    joiners = [claim for claim in listening if can_join(claim)]
    deadlines = [
        *_slacks(device, [claim for claim in listening if not can_join(claim)], now),
        *(limit(claim, claim.due) for claim in joiners),
    ]
    targets = [limit(c, device.wanted_at(c) - c.work) for c in joiners if c.is_starting]
    # The next turn to arrive waits for this pass, hence the ceiling.
    ceiling = max(device.first_audio_s / 2, 2 * leader.cost)
    budget = min([ceiling, *deadlines, *targets])
    # Once someone is late anyway, a fuller pass is the way to catch up, if it saves enough.
    catch_up_budget = min([ceiling, *(each for each in deadlines if each >= leader.cost)])

    members, size = [leader], quantum.size
    for claim in [c for c in preferred if c is not leader and can_join(c)][:room]:
        added = claim.task.upcoming[0]
        size += added.size
        allowed = catch_up_budget if lane.costs.is_worth_sharing(added) else budget
        if lane.costs.pass_seconds(quantum.kind, size) > allowed:
            break
        members.append(claim)
    return members


def _width(device: Device, leader: Claim, claims: int) -> int:
    """A first sound may borrow a slot that nobody else wants."""
    lane = leader.task.lane
    is_awaited = leader.is_starting and not lane.terms.is_batch
    is_spare = device.idle_slots - claims >= WIDE_SLOTS - 1
    return WIDE_SLOTS if is_awaited and is_spare and hasattr(lane.voice, "advance_wide") else 1


def _begin(device: Device, members: Sequence[Claim], width: int, now: float) -> Pass:
    tasks = [claim.task for claim in members]
    quanta = [task.upcoming[0] for task in tasks]
    lane = tasks[0].lane
    forecast = lane.costs.pass_seconds(quanta[0].kind, sum(quantum.size for quantum in quanta))
    if lane.terms.is_batch:
        # Batch work neither saves up its share for long, nor runs into debt on idle slots.
        since = min(max(device.batch_owed_at, now - BATCH_GRACE_S), now)
        device.batch_owed_at = since + forecast / (BATCH_SHARE * device.slots)
    for claim in members:
        task = claim.task
        task.running, task.lane.served_at = True, now
        is_playing = not (
            claim.is_starting or task.lane.terms.is_batch or task.lane.listener.clock.paused
        )
        task.needed_at = claim.due + claim.work + MARGIN_S if is_playing else math.inf
    slot = min(set(range(device.slots)) - {run.slot for run in device.passes})
    jobs = [task.job for task in tasks if task.job]
    device.passes.append(Pass(lane.voice, tasks, jobs, quanta, slot, now, forecast, width))
    return device.passes[-1]
