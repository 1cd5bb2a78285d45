"""Admission control: whether one more session can be kept supplied along with the others.

For each horizon, add up the audio that every session needs by then and does not have yet, at
its voice's measured cost. That must fit into part of the slots' time; the rest absorbs bursts
and wrong forecasts. Looking at several horizons lets a long turn count as one session, however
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
CUSHION_S = 0.5
"""The buffered audio that each session should still have at a horizon."""
PATIENCE = 4
"""First audio that takes this many times its target is far too late."""
LONGEST_DELAY_S = 8.0
BATCH_TURNS_PER_SLOT = 32


@dataclass(frozen=True, slots=True)
class Demand:
    """What one session asks of the slots."""

    model: VoiceCosts
    cost: float
    """Slot seconds for a second of audio."""
    buffered_s: float
    remaining_s: float


def wait_for_room(device: Device, request: Request, now: float) -> float:
    """Roughly how long until `request` could be admitted. Zero: it can be now."""
    if request.params.is_batch:
        if request.is_head and any(
            other.is_admitted for other in request.session.requests.values()
        ):
            return 0.0  # Those that fill the queue may be waiting for this one.
        queued = sum(other.params.is_batch for other in device.requests)
        return math.inf if queued >= BATCH_TURNS_PER_SLOT * device.slots else 0.0

    _forget_lapsed_shares(device, now)
    requests_of = _requests_by_session(device)
    if request.session in requests_of or request.session in device.between_calls:
        return 0.0

    own, others = _demand(device, [request], now), _demands(device, requests_of, now)
    if not own.remaining_s or not any(demand.remaining_s for demand in others):
        return 0.0
    others += [
        _demand(device, [last], now)
        for session, (last, _) in device.between_calls.items()
        # A reply that has played to its end with no further call is most likely over.
        if session not in requests_of and session.clock.is_running(now)
    ]
    shortfall = max(need - room for need, room in _budgets(device, request, [own, *others]))
    return max(shortfall, _lateness(device, request, now), 0.0)


def headroom(device: Device, request: Request, now: float) -> float:
    """By what factor the admitted work could grow before such a request would be refused."""
    budgets = _budgets(device, request, _demands(device, _requests_by_session(device), now))
    return min((room / need for need, room in budgets if need), default=math.inf)


def keep_share(device: Device, closed: Request, now: float) -> None:
    """Keep counting a session with an ordering key, whose next call may be on its way."""
    _forget_lapsed_shares(device, now)
    if closed.session.key and not closed.params.is_batch:
        device.between_calls.pop(closed.session, None)
        device.between_calls[closed.session] = closed, now


def _forget_lapsed_shares(device: Device, now: float) -> None:
    while device.between_calls:
        session, (_, closed_at) = next(iter(device.between_calls.items()))
        if now - closed_at < device.config.share_kept_s:
            return
        del device.between_calls[session]


def _requests_by_session(device: Device) -> Mapping[PlaybackSession, Sequence[Request]]:
    requests_of: defaultdict[PlaybackSession, list[Request]] = defaultdict(list)
    for request in device.requests:
        if not request.params.is_batch:
            requests_of[request.session].append(request)
    return requests_of


def _demands(
    device: Device, requests_of: Mapping[PlaybackSession, Sequence[Request]], now: float
) -> list[Demand]:
    return [
        _demand(device, requests, now)
        for requests in requests_of.values()
        if not _is_stalled(requests, device.config.share_kept_s, now)
    ]


def _demand(device: Device, requests: Sequence[Request], now: float) -> Demand:
    session = requests[0].session
    clock, config = session.clock, device.config
    kept_s = config.share_kept_s
    more_may_come = any(now - request.last_text_at < kept_s for request in requests) or (
        session.key and clock.stopped_for(now) < kept_s
    )
    buffered = clock.buffered_s(now) + sum(request.unsent_s for request in requests)
    if not clock.sent:
        # Before its first audio a session cannot underrun, so its first-audio budget stands in for
        # a buffer. A start delay is capped, or it could put the session beyond every horizon.
        buffered = max(min(buffered, LONGEST_DELAY_S), PATIENCE * config.first_audio_s)
    return Demand(
        model=requests[0].costs,
        cost=max(
            # Steps that are pinned above the minimum raise the cost in proportion.
            request.costs.per_audio_second.value * max(request.params.steps / config.min_steps, 1.0)
            for request in requests
        ),
        buffered_s=buffered,
        remaining_s=math.inf if more_may_come else sum(request.unmade_s for request in requests),
    )


def _is_stalled(requests: Sequence[Request], kept_s: float, now: float) -> bool:
    """Whether the listener has paused, or has stopped taking the audio that is ready for it."""
    clock = requests[0].session.clock
    is_holding_back = clock.paused or any(request.unsent_s for request in requests)
    return is_holding_back and clock.stopped_for(now) > kept_s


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
            yield need / slots, device.config.utilization * horizon


def _needs(demands: Sequence[Demand]) -> list[float]:
    """Slot seconds within each horizon. In arrays, since a GPU has hundreds of sessions."""
    rows = [(d.cost, d.buffered_s, d.remaining_s, d.model.audio_per_chunk.value) for d in demands]
    cost, buffered, remaining, chunk = np.reshape(rows, (-1, 4)).T
    horizon = np.array(HORIZONS_S)[:, None]
    missing = horizon + CUSHION_S - buffered
    # A voice that makes whole sentences cannot stop at the horizon, but a sentence takes no more
    # than one slot until then.
    overshoot = np.maximum(chunk - 2 * CUSHION_S, 0.0)
    in_whole_chunks = np.minimum(cost * np.minimum(missing + overshoot, remaining), horizon)
    need = np.maximum(cost * np.minimum(missing, remaining), in_whole_chunks)
    totals: list[float] = need.sum(axis=1, where=missing > 0).tolist()
    return totals


def _lateness(device: Device, request: Request, now: float) -> float:
    """By how many seconds the work due before the request's first audio exceeds its patience."""
    patience = PATIENCE * device.config.first_audio_s + request.session.clock.buffered_s(now)
    due_first = [
        candidate
        for candidate in device.candidates(now)
        if (candidate.is_starting or candidate.due <= now + patience)
        and not candidate.segment.request.params.is_batch
    ]
    return sum(shared_work(due_first)) / device.slots_for(request) - patience
