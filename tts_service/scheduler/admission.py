"""Whether one more listener can be kept supplied, along with all those already admitted.

For each horizon, add up the audio that every listener needs by then and does not have yet, at
its voice's measured cost. That must fit into part of the slots' time; the rest absorbs bursts
and wrong forecasts. Looking at several horizons lets a long turn count as one listener, however
much text it holds, and a short one count for little.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tts_service.scheduler.costs import VoiceCosts
from tts_service.scheduler.deadlines import shared_work
from tts_service.scheduler.device import Device
from tts_service.scheduler.lanes import Lane, Listener

HORIZONS_S = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
UTILIZATION = 0.7
CUSHION_S = 0.5
"""The lead that each listener should still have at a horizon."""
SHARE_KEPT_S = 3.0
"""How long a listener keeps its share once its text, or its playback, has stopped."""
PATIENCE = 4
"""A first sound that takes this many times its target is far too late."""
LONGEST_DELAY_S = 8.0
BATCH_TURNS_PER_SLOT = 32


@dataclass(frozen=True, slots=True)
class Demand:
    model: VoiceCosts
    cost: float
    """Slot seconds for a second of audio."""
    lead_s: float
    remaining_s: float


def wait_for_room(device: Device, lane: Lane, now: float) -> float:
    """Roughly how long until `lane` could be admitted. Zero: it can be now."""
    if lane.terms.is_batch:
        if lane.has_floor and any(other.admitted for other in lane.listener.lanes.values()):
            return 0.0  # Those that fill the queue may be waiting for this one.
        queued = sum(other.terms.is_batch for other in device.lanes)
        return math.inf if queued >= BATCH_TURNS_PER_SLOT * device.slots else 0.0

    _forget_lapsed_shares(device, now)
    lanes_of = _lanes_by_listener(device)
    if lane.listener in lanes_of or lane.listener in device.between_calls:
        return 0.0

    own, others = _demand(device, [lane], now), _demands(device, lanes_of, now)
    if not own.remaining_s or not any(demand.remaining_s for demand in others):
        return 0.0
    others += [
        _demand(device, [last], now)
        for listener, (last, _) in device.between_calls.items()
        # A reply that has played to its end with no further call is most likely over.
        if listener not in lanes_of and listener.clock.is_running(now)
    ]
    shortfall = max(need - room for need, room in _budgets(device, lane, [own, *others]))
    return max(shortfall, _lateness(device, lane, now), 0.0)


def headroom(device: Device, lane: Lane, now: float) -> float:
    """By what factor all the admitted work could grow before the lane's like would be refused."""
    budgets = _budgets(device, lane, _demands(device, _lanes_by_listener(device), now))
    return min((room / need for need, room in budgets if need), default=math.inf)


def keep_share(device: Device, closed: Lane, now: float) -> None:
    """Under an ordering key, the next call may be on its way."""
    _forget_lapsed_shares(device, now)
    if closed.listener.key and not closed.terms.is_batch:
        device.between_calls.pop(closed.listener, None)
        device.between_calls[closed.listener] = closed, now


def _forget_lapsed_shares(device: Device, now: float) -> None:
    while device.between_calls:
        listener, (_, closed_at) = next(iter(device.between_calls.items()))
        if now - closed_at < SHARE_KEPT_S:
            return
        del device.between_calls[listener]


def _lanes_by_listener(device: Device) -> Mapping[Listener, Sequence[Lane]]:
    lanes_of: defaultdict[Listener, list[Lane]] = defaultdict(list)
    for lane in device.lanes:
        if not lane.terms.is_batch:
            lanes_of[lane.listener].append(lane)
    return lanes_of


def _demands(
    device: Device, lanes_of: Mapping[Listener, Sequence[Lane]], now: float
) -> list[Demand]:
    return [
        _demand(device, lanes, now) for lanes in lanes_of.values() if not _is_stalled(lanes, now)
    ]


def _demand(device: Device, lanes: Sequence[Lane], now: float) -> Demand:
    listener = lanes[0].listener
    clock = listener.clock
    more_may_come = any(now - lane.last_text_at < SHARE_KEPT_S for lane in lanes) or (
        listener.key and clock.stopped_for(now) < SHARE_KEPT_S
    )
    lead = clock.lead(now) + sum(lane.unsent_s for lane in lanes)
    if not clock.sent:
        # One that has heard nothing yet cannot run dry, only lose patience. Nor may a long start
        # delay hide it beyond every horizon.
        lead = max(min(lead, LONGEST_DELAY_S), PATIENCE * device.first_audio_s)
    return Demand(
        model=lanes[0].costs,
        cost=max(lane.costs.per_audio_second.value * lane.terms.effort for lane in lanes),
        lead_s=lead,
        remaining_s=math.inf if more_may_come else sum(lane.unmade_s for lane in lanes),
    )


def _is_stalled(lanes: Sequence[Lane], now: float) -> bool:
    """Whether the listener has paused, or has stopped taking the audio that is ready for it."""
    clock = lanes[0].listener.clock
    has_a_choice = clock.paused or any(lane.unsent_s for lane in lanes)
    return has_a_choice and clock.stopped_for(now) > SHARE_KEPT_S


def _budgets(
    device: Device, lane: Lane, demands: Sequence[Demand]
) -> Iterator[tuple[float, float]]:
    """The seconds that each slot is needed for, and may be used for, within each horizon.

    A model that runs one pass at a time must also fit into one slot on its own.
    """
    pools = [(demands, device.slots)]
    if device.slots_for(lane) < device.slots:
        pools.append(([demand for demand in demands if demand.model is lane.costs], 1))
    for pool, slots in pools:
        for horizon, need in zip(HORIZONS_S, _needs(pool), strict=True):
            yield need / slots, UTILIZATION * horizon


def _needs(demands: Sequence[Demand]) -> list[float]:
    """Slot seconds within each horizon. In arrays, since a GPU has hundreds of listeners."""
    rows = [(d.cost, d.lead_s, d.remaining_s, d.model.audio_per_piece.value) for d in demands]
    cost, lead, remaining, piece = np.reshape(rows, (-1, 4)).T
    horizon = np.array(HORIZONS_S)[:, None]
    missing = horizon + CUSHION_S - lead
    # A voice that makes whole sentences cannot stop at the horizon, but a sentence takes no more
    # than one slot until then.
    overshoot = np.maximum(piece - 2 * CUSHION_S, 0.0)
    in_whole_pieces = np.minimum(cost * np.minimum(missing + overshoot, remaining), horizon)
    need = np.maximum(cost * np.minimum(missing, remaining), in_whole_pieces)
    totals: list[float] = need.sum(axis=1, where=missing > 0).tolist()
    return totals


def _lateness(device: Device, lane: Lane, now: float) -> float:
    """By how many seconds the work due before the lane's first audio exceeds its patience."""
    patience = PATIENCE * device.first_audio_s + lane.listener.clock.lead(now)
    due_first = [
        claim
        for claim in device.claims(now)
        if (claim.is_starting or claim.due <= now + patience) and not claim.task.lane.terms.is_batch
    ]
    return sum(shared_work(due_first)) / device.slots_for(lane) - patience
