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
from tts_service.scheduler.request import PlaybackSession, Request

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


def wait_for_room(device: Device, request: Request, now: float) -> float:
    """Roughly how long until `request` could be admitted. Zero: it can be now."""
    if request.params.is_batch:
        if request.is_head and any(other.admitted for other in request.listener.requests.values()):
            return 0.0  # Those that fill the queue may be waiting for this one.
        queued = sum(other.params.is_batch for other in device.requests)
        return math.inf if queued >= BATCH_TURNS_PER_SLOT * device.slots else 0.0

    _forget_lapsed_shares(device, now)
    requests_of = _requests_by_listener(device)
    if request.listener in requests_of or request.listener in device.between_calls:
        return 0.0

    own, others = _demand(device, [request], now), _demands(device, requests_of, now)
    if not own.remaining_s or not any(demand.remaining_s for demand in others):
        return 0.0
    others += [
        _demand(device, [last], now)
        for listener, (last, _) in device.between_calls.items()
        # A reply that has played to its end with no further call is most likely over.
        if listener not in requests_of and listener.clock.is_running(now)
    ]
    shortfall = max(need - room for need, room in _budgets(device, request, [own, *others]))
    return max(shortfall, _lateness(device, request, now), 0.0)


def headroom(device: Device, request: Request, now: float) -> float:
    """By what factor all the admitted work could grow before the request's like would be refused."""
    budgets = _budgets(device, request, _demands(device, _requests_by_listener(device), now))
    return min((room / need for need, room in budgets if need), default=math.inf)


def keep_share(device: Device, closed: Request, now: float) -> None:
    """Under an ordering key, the next call may be on its way."""
    _forget_lapsed_shares(device, now)
    if closed.listener.key and not closed.params.is_batch:
        device.between_calls.pop(closed.listener, None)
        device.between_calls[closed.listener] = closed, now


def _forget_lapsed_shares(device: Device, now: float) -> None:
    while device.between_calls:
        listener, (_, closed_at) = next(iter(device.between_calls.items()))
        if now - closed_at < SHARE_KEPT_S:
            return
        del device.between_calls[listener]


def _requests_by_listener(device: Device) -> Mapping[PlaybackSession, Sequence[Request]]:
    requests_of: defaultdict[PlaybackSession, list[Request]] = defaultdict(list)
    for request in device.requests:
        if not request.params.is_batch:
            requests_of[request.listener].append(request)
    return requests_of


def _demands(
    device: Device, requests_of: Mapping[PlaybackSession, Sequence[Request]], now: float
) -> list[Demand]:
    return [
        _demand(device, requests, now)
        for requests in requests_of.values()
        if not _is_stalled(requests, now)
    ]


def _demand(device: Device, requests: Sequence[Request], now: float) -> Demand:
    listener = requests[0].listener
    clock = listener.clock
    more_may_come = any(now - request.last_text_at < SHARE_KEPT_S for request in requests) or (
        listener.key and clock.stopped_for(now) < SHARE_KEPT_S
    )
    lead = clock.lead(now) + sum(request.unsent_s for request in requests)
    if not clock.sent:
        # One that has heard nothing yet cannot run dry, only lose patience. Nor may a long start
        # delay hide it beyond every horizon.
        lead = max(min(lead, LONGEST_DELAY_S), PATIENCE * device.first_audio_s)
    return Demand(
        model=requests[0].costs,
        cost=max(
            request.costs.per_audio_second.value * request.params.effort for request in requests
        ),
        lead_s=lead,
        remaining_s=math.inf if more_may_come else sum(request.unmade_s for request in requests),
    )


def _is_stalled(requests: Sequence[Request], now: float) -> bool:
    """Whether the listener has paused, or has stopped taking the audio that is ready for it."""
    clock = requests[0].listener.clock
    has_a_choice = clock.paused or any(request.unsent_s for request in requests)
    return has_a_choice and clock.stopped_for(now) > SHARE_KEPT_S


def _budgets(
    device: Device, request: Request, demands: Sequence[Demand]
) -> Iterator[tuple[float, float]]:
    """The seconds that each slot is needed for, and may be used for, within each horizon.

    A model that runs one pass at a time must also fit into one slot on its own.
    """
    pools = [(demands, device.slots)]
    if device.slots_for(request) < device.slots:
        pools.append(([demand for demand in demands if demand.model is request.costs], 1))
    for pool, slots in pools:
        for horizon, need in zip(HORIZONS_S, _needs(pool), strict=True):
            yield need / slots, UTILIZATION * horizon


def _needs(demands: Sequence[Demand]) -> list[float]:
    """Slot seconds within each horizon. In arrays, since a GPU has hundreds of listeners."""
    rows = [(d.cost, d.lead_s, d.remaining_s, d.model.audio_per_chunk.value) for d in demands]
    cost, lead, remaining, chunk = np.reshape(rows, (-1, 4)).T
    horizon = np.array(HORIZONS_S)[:, None]
    missing = horizon + CUSHION_S - lead
    # A voice that makes whole sentences cannot stop at the horizon, but a sentence takes no more
    # than one slot until then.
    overshoot = np.maximum(chunk - 2 * CUSHION_S, 0.0)
    in_whole_chunks = np.minimum(cost * np.minimum(missing + overshoot, remaining), horizon)
    need = np.maximum(cost * np.minimum(missing, remaining), in_whole_chunks)
    totals: list[float] = need.sum(axis=1, where=missing > 0).tolist()
    return totals


def _lateness(device: Device, request: Request, now: float) -> float:
    """By how many seconds the work due before the request's first audio exceeds its patience."""
    patience = PATIENCE * device.first_audio_s + request.listener.clock.lead(now)
    due_first = [
        candidate
        for candidate in device.candidates(now)
        if (candidate.is_starting or candidate.due <= now + patience)
        and not candidate.task.request.params.is_batch
    ]
    return sum(shared_work(due_first)) / device.slots_for(request) - patience
