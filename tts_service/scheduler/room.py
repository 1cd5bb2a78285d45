"""The queue for room: a turn asks, and gets room, waits, or is refused. `admission.py` judges."""

import math
from collections.abc import Mapping

from tts_service.errors import Reason, TurnError
from tts_service.scheduler import admission
from tts_service.scheduler.admission import Rule
from tts_service.scheduler.device import Device
from tts_service.scheduler.request import Request

MAX_WAITING = 256
"""New turns of one API key, on one device."""
RECHECK_S = 0.05
"""Room also comes as listeners get ahead, which no single event announces."""
SOONEST_RETRY_S, LATEST_RETRY_S = 0.25, 30.0
_REFUSING_S = 0.1
"""A wait ends this long before the call's deadline, so that the caller learns why."""

_CAUSES = {
    Rule.CAPACITY: "could not keep one more listener supplied",
    Rule.MEMORY: "has no memory left for one more KV cache",
    Rule.FIRST_AUDIO: "could not start this turn in time",
    Rule.QUEUE: "other turns are waiting before this one",
    Rule.QUEUE_FULL: f"{MAX_WAITING} turns of this key are waiting already",
    Rule.BATCH_TURNS: "holds as many batch turns of this key as it may",
    Rule.DEADLINE: "could not finish this call before its deadline",
}


def ask(devices: Mapping[str, Device], request: Request, now: float) -> None:
    """Give the request room, or a place in the queue, or raise OVERLOADED."""
    device = devices[request.voice.info.device]
    if request in device.waiting and now < request.gives_up_at:
        return
    _take_back_unused(devices, now)
    is_new = request not in device.waiting
    if is_new:
        _enqueue(device, request, now)
    rule = admission.rule_against(devices, request, now)
    if rule is None:
        _give(device, request, now)
        return
    if is_new and now < request.gives_up_at and _is_queue_full(device, request):
        rule = Rule.QUEUE_FULL
    if now >= request.gives_up_at or rule in (Rule.DEADLINE, Rule.QUEUE_FULL):
        del device.waiting[request]
        raise _refusal(rule, admission.backlog_s(device, request, now))
    device.recheck_at = min(device.recheck_at, now + RECHECK_S)


def serve_queue(devices: Mapping[str, Device], device: Device, now: float) -> None:
    """Give room to waiting requests, in order, for as long as there is some."""
    _take_back_unused(devices, now)
    while request := admission.first_in_line(device, now):
        rule = admission.rule_against(devices, request, now)
        if rule is Rule.DEADLINE:
            request.gives_up_at = now
            request.wake()
        if rule:
            break
        _give(device, request, now)
        request.wake()
    device.recheck_at = now + RECHECK_S if device.waiting else math.inf


def leave(device: Device, request: Request, now: float) -> None:
    """Forget a closed request. A session with an ordering key may have another on its way."""
    device.waiting.pop(request, None)
    device.holding_memory.pop(request, None)
    if request.has_room:
        del device.requests[request]
        if request.session.key and not request.params.is_batch:
            device.between_calls.pop(request.session, None)
            device.between_calls[request.session] = request, now
    if device.waiting:
        device.recheck_at = now


def _enqueue(device: Device, request: Request, now: float) -> None:
    session, params = request.session, request.params
    request.is_resuming = not params.is_batch and (
        session in device.between_calls
        or any(other.is_admitted for other in session.requests.values())
    )
    wait_s = math.inf if request.is_resuming else params.max_wait_s
    last_moment = math.inf if request.is_admitted else params.deadline - _REFUSING_S
    request.asked_at, request.gives_up_at = now, min(now + wait_s, last_moment)
    device.waiting[request] = None


def _is_queue_full(device: Device, request: Request) -> bool:
    owner = request.params.owner
    new = (other for other in device.waiting if not other.is_resuming)
    return not request.is_resuming and sum(o.params.owner == owner for o in new) > MAX_WAITING


def _give(device: Device, request: Request, now: float) -> None:
    if request.params.is_batch and not any(other.params.is_batch for other in device.requests):
        device.batch_owed_at = max(device.batch_owed_at, now)
    session = request.session
    if not any(other.has_room for other in session.requests.values()):
        session.restart(now)
    admission.count_in(device, request, now)
    del device.waiting[request]
    device.requests[request] = None
    if request.voice.info.job_bytes:
        device.holding_memory[request] = None
    request.is_admitted = request.has_room = True
    session.not_before = -math.inf


def _take_back_unused(devices: Mapping[str, Device], now: float) -> None:
    """Room is taken back only when someone asks for it, so on a calm server a turn keeps it."""
    for device in devices.values():
        while device.between_calls:
            session, (_, closed_at) = next(iter(device.between_calls.items()))
            if now - closed_at < device.config.text_kept_s:
                break
            del device.between_calls[session]
        for request in admission.quiet_requests(device, now):
            del device.requests[request]
            request.has_room = False


def _refusal(rule: Rule, backlog_s: float) -> TurnError:
    return TurnError(
        Reason.OVERLOADED,
        f"the server is at capacity, and {_CAUSES[rule]}; retry later, or on another replica",
        retry_after_s=min(max(backlog_s, SOONEST_RETRY_S), LATEST_RETRY_S),
        rule=rule.value,
    )
