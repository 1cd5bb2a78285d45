"""The budget for what jobs hold between their passes, such as KV caches.

A playback session that has room has one job's memory reserved, for the segment that its listener
needs next. So whoever is admitted can always go on, and no job is ever evicted. Work that can wait
uses only the lower half of the budget: a session's further jobs, and batch-priority turns.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from tts_service.scheduler.deadlines import Candidate
from tts_service.scheduler.device import Device
from tts_service.scheduler.request import PlaybackSession, QueuedSegment, Request

SPARE_SHARE = 0.5


class Reservations:
    """The memory that is spoken for on a device, at one moment."""

    def __init__(self, device: Device, now: float) -> None:
        self._budget = device.config.kv_cache_bytes
        self._for_next: defaultdict[PlaybackSession, int] = defaultdict(int)
        self._for_further: defaultdict[PlaybackSession, int] = defaultdict(int)
        for session, (last, _) in device.between_calls.items():
            if last.voice.info.job_bytes and session.clock.is_running(now):
                self._reserve(last)
        for request in device.holding_memory:
            if request.has_room:
                self._reserve(request)
            for segment in request.segments:
                if segment.job and segment.has_begun:
                    self._hold(segment)
        for batch in device.running:  # The job of a closed request lasts until its pass ends.
            for segment in batch.segments:
                if segment.request.is_closed:
                    self._hold(segment)

    @property
    def total(self) -> int:
        return sum(self._for_next.values()) + sum(self._for_further.values())

    def has_room_for(self, request: Request) -> bool:
        """Alone a session always has, or a voice that exceeds the budget could never speak."""
        reserved = self._for_next.get(request.session, 0)
        if (more := request.voice.info.job_bytes - reserved) <= 0:
            return True
        total, own = self.total, reserved + self._for_further.get(request.session, 0)
        share = SPARE_SHARE if request.params.is_batch else 1
        return total == own or total + more <= share * self._budget

    def _reserve(self, request: Request) -> None:
        session = request.session
        self._for_next[session] = max(self._for_next[session], request.voice.info.job_bytes)

    def _hold(self, segment: QueuedSegment) -> None:
        if _is_next(segment):
            self._reserve(segment.request)
        else:
            self._for_further[segment.request.session] += segment.request.voice.info.job_bytes


def within_budget(device: Device, candidates: Sequence[Candidate], now: float) -> list[Candidate]:
    """Leaves out the further jobs that have no memory to begin in, the least urgent first."""
    further = [each for each in candidates if _needs_spare_memory(each.segment)]
    left_out = set()
    if further:
        spare = SPARE_SHARE * device.config.kv_cache_bytes - Reservations(device, now).total
        for candidate in sorted(further, key=attrgetter("due")):
            if (spare := spare - candidate.segment.request.voice.info.job_bytes) < 0:
                left_out.add(candidate.segment)
    return [each for each in candidates if each.segment not in left_out]


def _needs_spare_memory(segment: QueuedSegment) -> bool:
    is_new = segment.request.voice.info.job_bytes > 0 and not segment.has_begun
    return is_new and not _is_next(segment)


def _is_next(segment: QueuedSegment) -> bool:
    """Whether its listener hears it before all else that is still to be made."""
    request = segment.request
    return request.is_head and segment is next((s for s in request.segments if s.job), None)
