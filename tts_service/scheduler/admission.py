"""Admission control: whether there is room for a turn now, and if not, by which rule.

A listener has room if the work of all listeners, with its own, fits into part of the slots' time
(`demand.py`) and its first audio would not be far too late. The rest of that time absorbs bursts
and wrong forecasts. Any turn also needs memory for a job (`memory.py`). Nobody passes a turn that
is waiting for room, except in the order of `first_in_line`.

A listener keeps its room until it ends or goes quiet. A quiet one must ask again before it goes
on, and then waits for as long as it takes.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto

from tts_service.scheduler import demand
from tts_service.scheduler.costs import Demand
from tts_service.scheduler.deadlines import shared_work
from tts_service.scheduler.device import Device
from tts_service.scheduler.memory import Reservations
from tts_service.scheduler.request import PlaybackSession, Request

BATCH_TURNS_PER_SLOT = 32
UNARY_TURNS_PER_SLOT = 2
"""Enough to keep a slot busy. More would finish no sooner, and take room from listeners."""
BULK_UTILIZATION = 0.7
"""By what factor the limit falls for a key's further unary calls, once they can wait no longer."""
FAIR_UTILIZATION, FAIR_PATIENCE = 1.15, 2
"""By what factors the limits rise for a request that `_is_favored`."""
_BACKLOG_HORIZON_S = 4.0
_CROWD, _RECENT_S = 100, 0.4
"""With more listeners than this, their demands are reused for this long: under `CUSHION_S`."""


class Rule(StrEnum):
    """Why there is no room."""

    CAPACITY = auto()
    MEMORY = auto()
    FIRST_AUDIO = auto()
    QUEUE = auto()
    """Other turns are waiting before it."""
    QUEUE_FULL = auto()
    BATCH_TURNS = auto()
    DEADLINE = auto()


def rule_against(devices: Mapping[str, Device], request: Request, now: float) -> Rule | None:
    """The rule by which a request that is waiting for room cannot have it now."""
    device = devices[request.voice.info.device]
    if _misses_deadline(device, request, now):
        return Rule.DEADLINE
    if not _with_memory(device, [request], now):
        return Rule.MEMORY
    if first_in_line(device, now) is not request:
        return Rule.BATCH_TURNS if request.params.is_batch else Rule.QUEUE
    if not _needs_room(device, request, now):
        return None

    turns = _turns_by_kind(device)
    is_favored = _is_favored(device, request, turns)
    utilization = device.config.utilization * (FAIR_UTILIZATION if is_favored else 1)
    if _is_one_unary_too_many(device, request, turns):
        utilization *= BULK_UTILIZATION
    patience_s = device.config.patience_s * (FAIR_PATIENCE if is_favored else 1)
    others = [
        each
        for other in devices.values()
        for each in _demands_of(other, now, without=request.session)
    ]
    alongside = [other for other in request.session.requests.values() if other in device.requests]
    for own in demand.of_listener(device, [request, *alongside], now):
        rivals = [other for other in others if other.device == own.device and other.remaining_s]
        # Alone it always has room, or a voice that is slower than real time could never speak.
        if not (rivals and own.remaining_s):
            continue
        if demand.load(devices[own.device], request, [own, *rivals]) > utilization:
            return Rule.CAPACITY
        if own.model and _starts_late(device, request, patience_s, now):
            return Rule.FIRST_AUDIO
    return None


def first_in_line(device: Device, now: float) -> Request | None:
    """The waiting request that is next to get room.

    First come those that need none, then those that are favored, then those that resume, and then
    the oldest. One that lacks memory, or whose key has its fill of such turns, holds up nobody.
    """
    if len(device.waiting) == 1 and next(iter(device.waiting)).params.kind == "stream":
        return next(iter(_with_memory(device, [*device.waiting], now)), None)
    turns = _turns_by_kind(device)

    def rank(request: Request) -> tuple[bool, bool, bool]:
        is_favored = _is_favored(device, request, turns)
        return _needs_room(device, request, now), not is_favored, not request.is_resuming

    in_line = [each for each in device.waiting if not _has_its_fill(device, each, turns, now)]
    return min(_with_memory(device, in_line, now), key=rank, default=None)


def count_in(device: Device, request: Request, now: float) -> None:
    """Add a request that is about to get room to a crowd's recent demands."""
    if now - device.crowd_counted_at < _RECENT_S and _needs_room(device, request, now):
        device.crowd_demands += demand.of_listener(device, [request], now)


def quiet_requests(device: Device, now: float) -> list[Request]:
    """Those whose listeners no longer use their room. A crowd is checked only now and then."""
    if len(device.requests) > _CROWD and now - device.quiet_checked_at < _RECENT_S:
        return []
    device.quiet_checked_at = now
    return [
        request
        for requests in demand.listeners(device, now).values()
        if is_quiet(device, requests, now)
        for request in requests
        if not request.is_closed
    ]


def is_quiet(device: Device, requests: Sequence[Request], now: float) -> bool:
    """Whether a listener has heard all there is and sends no text, or has long stood still."""
    clock, config = requests[0].session.clock, device.config
    if clock.is_running(now):
        return False
    if not any(request.segments for request in requests):
        return all(now - request.last_text_at > config.text_kept_s for request in requests)
    is_holding_back = clock.paused or any(request.unsent_s for request in requests)
    queued_at = max(request.segments[-1].submitted_at for request in requests if request.segments)
    return is_holding_back and min(clock.stopped_for(now), now - queued_at) > config.pause_kept_s


def backlog_s(device: Device, request: Request, now: float) -> float:
    """How long the slots need for the work that stands between a request and its room."""
    if request.params.is_batch:
        return _bulk_before_s(device, request) / device.slots_for(request)
    listeners_s = demand.need_within(_demands_on(device, now), _BACKLOG_HORIZON_S)
    waiting_s = sum(other.work_s for other in device.waiting if not other.params.is_batch)
    return (listeners_s + waiting_s) / device.slots_for(request)


def headroom(device: Device, request: Request, now: float) -> float:
    """By what factor the listeners' work could grow before such a request would be refused."""
    load = demand.load(device, request, _demands_on(device, now))
    return device.config.utilization / load if load else math.inf


def current_load(device: Device, now: float) -> float:
    """The load of the device's busiest model. It assumes full batches, unlike the slots' use."""
    demands = _demands_on(device, now)
    one_of_each = {request.costs: request for request in device.requests}.values()
    return max((demand.load(device, request, demands) for request in one_of_each), default=0.0)


def _with_memory(device: Device, requests: list[Request], now: float) -> list[Request]:
    if not any(request.voice.info.job_bytes for request in requests):
        return requests
    return list(filter(Reservations(device, now).has_room_for, requests))


def _needs_room(device: Device, request: Request, now: float) -> bool:
    """False for work that takes only spare time, costs nothing, or is already counted."""
    session = request.session
    if request.params.is_batch:
        return False
    if not session.key:
        return bool(request.expects_text or request.to_make_s or request.is_costly_to_encode)
    counted = [other for other in session.requests.values() if other in device.requests]
    if session in device.between_calls and session.clock.is_running(now):
        counted.append(device.between_calls[session][0])
    return not any(request.costs_no_more_than(other) for other in counted)


def _turns_by_kind(device: Device) -> Counter[tuple[str, str]]:
    """By API key and kind, the turns that have room. Those of an ordering key are one listener."""
    return Counter(
        (request.params.owner, request.params.kind)
        for request in device.requests
        if request.is_head or request.params.is_batch
    )


def _is_favored(device: Device, request: Request, turns: Counter[tuple[str, str]]) -> bool:
    """Whether, with one more, the request's API key would still have fewer listeners than another.

    With one key, its turns that cannot wait and those that can are as two. Otherwise a queue of
    downloads would shut every stream out.
    """
    owner = request.params.owner
    listeners = {name: turns[name, "stream"] + turns[name, "unary"] for name, _ in turns}
    if listeners.keys() == {owner} and not request.params.max_wait_s:
        streams = [each for each in device.requests if each.params.kind == "stream"]
        patient = sum(each.params.max_wait_s > 0 for each in streams)
        return len(streams) - patient + 1 < patient
    return listeners.get(owner, 0) + 1 < max(listeners.values(), default=0)


def _has_its_fill(
    device: Device, request: Request, turns: Counter[tuple[str, str]], now: float
) -> bool:
    """Whether the request's API key has as many turns with no listener as it may."""
    params, siblings = request.params, request.session.requests.values()
    if params.kind == "stream" or (request.is_head and any(each.has_room for each in siblings)):
        return False  # Those that make up its fill may be waiting for this one.
    if params.is_batch:
        return turns[params.owner, "batch"] >= BATCH_TURNS_PER_SLOT * device.slots
    can_wait = now < request.gives_up_at and _needs_room(device, request, now)
    return can_wait and _is_one_unary_too_many(device, request, turns)


def _is_one_unary_too_many(
    device: Device, request: Request, turns: Counter[tuple[str, str]]
) -> bool:
    most = UNARY_TURNS_PER_SLOT * device.slots * request.voice.info.max_batch
    return request.params.kind == "unary" and turns[request.params.owner, "unary"] >= most


def _misses_deadline(device: Device, request: Request, now: float) -> bool:
    """Whether work with no listener would end too late, even with all the time that is spare."""
    left_s = request.params.deadline - now
    # If all that it has queued was cached, so may the rest be.
    if not (request.params.is_batch and request.in_synthesis and left_s < math.inf):
        return False
    work_s = _bulk_before_s(device, request) + request.work_s
    work_s += demand.need_within(_demands_on(device, now), left_s)
    return work_s / device.slots_for(request) > left_s


def _bulk_before_s(device: Device, request: Request) -> float:
    """The batch-priority work that will run before the request's own is done."""
    work_s: defaultdict[str, float] = defaultdict(float)
    for other in device.requests:
        if other.params.is_batch and other.unsent_s < device.config.max_unsent_s:
            work_s[other.params.owner] += other.work_s
    own_s = work_s.pop(request.params.owner, 0.0)
    # API keys take turns, so each of the others gets at most as much as this one.
    return own_s + sum(min(each, own_s + request.work_s) for each in work_s.values())


def _starts_late(device: Device, request: Request, patience_s: float, now: float) -> bool:
    """Whether the work that is due before the request's first audio exceeds its patience."""
    patience_s += request.buffered_s(now)
    due_first = [
        candidate
        for candidate in device.candidates(now)
        if (candidate.is_starting or candidate.due <= now + patience_s)
        and not candidate.segment.request.params.is_batch
    ]
    return sum(shared_work(due_first)) / device.slots_for(request) > patience_s


def _demands_of(device: Device, now: float, without: PlaybackSession | None = None) -> list[Demand]:
    """Those of the device's listeners. In a crowd they change slowly, and are costly to add up."""
    if now - device.crowd_counted_at < _RECENT_S:
        return device.crowd_demands
    listeners = demand.listeners(device, now)
    is_crowd = len(listeners) > _CROWD
    demands = [
        each
        for session, requests in listeners.items()
        if (is_crowd or session is not without) and not is_quiet(device, requests, now)
        for each in demand.of_listener(device, requests, now)
    ]
    device.crowd_demands, device.crowd_counted_at = (demands, now) if is_crowd else ([], -math.inf)
    return demands


def _demands_on(device: Device, now: float) -> list[Demand]:
    return [each for each in _demands_of(device, now) if each.device == device.name]
