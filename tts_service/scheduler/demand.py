"""What the listeners will need from the slots, at measured costs.

For each horizon, add up the work on the audio that every listener needs by then and does not have
yet. The horizons reach past the longest turn. So a short turn counts for little, a long one as one
listener however much text it holds, and a long lead only puts off what a listener will cost.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from tts_service.scheduler.costs import Demand
from tts_service.scheduler.device import CPU, Device
from tts_service.scheduler.request import PlaybackSession, Request

HORIZONS_S = 0.5 * 2 ** (np.arange(33) / 2)
"""Up to nine hours. Work that fits into 70% of one horizon fits into all of the one before."""
CUSHION_S = 0.5
"""The buffered audio that each listener should still have at a horizon."""
LONGEST_DELAY_S = 8.0


def listeners(device: Device, now: float) -> dict[PlaybackSession, list[Request]]:
    """The sessions that have room on a device, each with its requests."""
    requests_of: defaultdict[PlaybackSession, list[Request]] = defaultdict(list)
    for request in device.requests:
        if not request.params.is_batch:
            requests_of[request.session].append(request)
    for session, (last, _) in device.between_calls.items():
        # A reply that has played to its end with no further call is most likely over.
        if session not in requests_of and session.clock.is_running(now):
            requests_of[session].append(last)
    return dict(requests_of)


def of_listener(device: Device, requests: Sequence[Request], now: float) -> Iterator[Demand]:
    first, config = requests[0], device.config
    clock, ready_s = first.session.clock, _ready_s(requests)
    is_open = first.session.key or any(request.expects_text for request in requests)
    remaining_s = math.inf if is_open else sum(request.to_make_s for request in requests)
    # A paced listener cannot be served early, so its work is no easier for coming later.
    most_s = (
        first.params.max_lead_s if clock.sent else min(first.params.max_lead_s, LONGEST_DELAY_S)
    )
    buffered_s = min(clock.buffered_s(now), most_s)
    supplied_s = min(buffered_s + ready_s, most_s)
    # Before its first audio a listener cannot underrun, so its patience stands in for a buffer.
    least_s = 0.0 if clock.sent else config.patience_s
    # Steps that are pinned above the minimum raise the cost in proportion.
    cost = max(
        request.costs.per_audio_second.value * max(request.params.steps / config.min_steps, 1.0)
        for request in requests
    )
    yield Demand(device.name, first.costs, cost, max(supplied_s, least_s), remaining_s)
    if encoding := max(request.encoding_cost.value for request in requests):
        unencoded_s = remaining_s + sum(request.unsent_s for request in requests)
        yield Demand(CPU, None, encoding, max(buffered_s, least_s), unencoded_s)


def needs(demands: Sequence[Demand]) -> NDArray[np.float64]:
    """Slot seconds within each horizon. In arrays, since a GPU has hundreds of listeners."""
    rows = [
        (d.cost, d.buffered_s, d.remaining_s, d.model.audio_per_chunk.value if d.model else 0.0)
        for d in demands
    ]
    cost, buffered, remaining, chunk = np.fromiter(chain(*rows), float).reshape(-1, 4).T
    horizon = HORIZONS_S[:, None]
    missing = horizon + CUSHION_S - buffered
    # A sentence that is made whole, and due by the horizon, cannot stop there. But it takes no more
    # than one slot until then.
    overshoot = np.maximum(chunk - 2 * CUSHION_S, 0.0) * (buffered <= horizon)
    in_whole_chunks = np.minimum(cost * np.minimum(missing + overshoot, remaining), horizon)
    need = np.maximum(cost * np.minimum(missing, remaining), in_whole_chunks)
    totals: NDArray[np.float64] = need.sum(axis=1, where=missing > 0)
    return totals


def need_within(demands: Sequence[Demand], seconds: float) -> float:
    return float(np.interp(seconds, HORIZONS_S, needs(demands)))


def load(device: Device, request: Request, demands: Sequence[Demand]) -> float:
    """The part of the slots' time that the demands take, at the horizon where that is largest.

    If the request's model runs one pass at a time, its demands must also fit into one slot.
    """
    demands = _in_their_batches(demands, device.slots_for(request))
    need = needs(demands) / device.slots
    if device.slots_for(request) < device.slots:
        need = np.maximum(need, needs([each for each in demands if each.model is request.costs]))
    return float(np.max(need / HORIZONS_S))


def _in_their_batches(demands: Sequence[Demand], slots: int) -> Sequence[Demand]:
    """An autoregressive job has one row of a pass, so a few listeners cannot fill the batches."""
    listeners = Counter(each.model for each in demands)
    added = {
        model: model.cost_of_small_batches(count / slots)
        for model, count in listeners.items()
        if model and model.shared_per_audio_second.value
    }
    return [
        replace(each, cost=each.cost + added[each.model]) if each.model in added else each
        for each in demands
    ]


def _ready_s(requests: Sequence[Request]) -> float:
    """The unsent audio that comes before any that is still to be made."""
    total = 0.0
    for request in sorted(requests, key=attrgetter("index")):
        for segment in request.segments:
            total += segment.unsent_s
            if not segment.is_complete:
                return total
    return total
