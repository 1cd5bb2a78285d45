"""The slots of one device, and the requests that compete for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tts_service.engines.protocol import Job, Voice, WorkItem
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.costs import Demand
from tts_service.scheduler.deadlines import Candidate, candidates_of
from tts_service.scheduler.request import PlaybackSession, QueuedSegment, Request
from tts_service.scheduler.twins import one_for_each_job

CPU = "cpu"
"""The device that encodes audio, wherever it was made."""


@dataclass(frozen=True, eq=False, slots=True)
class Batch:
    """One forward pass: the next work item of each segment."""

    voice: Voice[Any]
    segments: Sequence[QueuedSegment]
    jobs: Sequence[Job]
    work_items: Sequence[WorkItem]
    slot: int
    threads: int
    """Its intra-op threads. Each occupies a slot."""
    started_at: float
    forecast_s: float


class Device:
    def __init__(self, name: str, slots: int, config: SchedulerConfig) -> None:
        self.name = name
        self.slots = slots
        self.config = config
        self.requests: dict[Request, None] = {}
        """Those that have room. A dict keeps their order, and with it every tie, repeatable."""
        self.waiting: dict[Request, None] = {}
        """Those that wait for room, the oldest first."""
        self.holding_memory: dict[Request, None] = {}
        """The admitted requests whose jobs hold memory, even if they have lost their room."""
        self.recheck_at = math.inf
        """When to look again for room for those that wait."""
        self.between_calls: dict[PlaybackSession, tuple[Request, float]] = {}
        """For sessions with an ordering key: the last request to close, and when. Oldest first."""
        self.crowd_demands: list[Demand] = []
        self.crowd_counted_at = -math.inf
        """When a crowd's demands were found. Those of turns admitted since have been added."""
        self.quiet_checked_at = -math.inf
        self.running: list[Batch] = []
        self.to_encode: dict[Request, None] = {}
        """Those that wait for a slot in which to encode their audio."""
        self.encoding: set[Request] = set()
        """Those that have one."""
        self.busy_s = 0.0
        self.faults_in_a_row = 0
        self.last_fault_at = -math.inf
        self.batch_owed_at = -math.inf
        """When batch-priority work is next owed its guaranteed share."""
        self._next_allowed_at = math.inf

    @property
    def idle_slots(self) -> int:
        return self.slots - sum(batch.threads for batch in self.running) - len(self.encoding)

    @property
    def wake_at(self) -> float:
        """When there may be room, or an idle slot may run work that `max_lead_ms` holds back."""
        return min(self.recheck_at, self._next_allowed_at if self.idle_slots else math.inf)

    def candidates(self, now: float) -> list[Candidate]:
        """The segments that could run now."""
        candidates, seen, soonest = [], set(), math.inf
        for request in self.requests:
            session = request.session
            if session.not_before >= soonest:
                continue
            if session.not_before <= now and session not in seen:
                seen.add(session)
                own = list(candidates_of(session, self.config.max_unsent_s, now))
                session.not_before = min(
                    (candidate.allowed_at for candidate in own), default=math.inf
                )
                for candidate in own:
                    if candidate.allowed_at > now:
                        soonest = min(soonest, candidate.allowed_at)
                    elif candidate.segment.request in self.requests:
                        candidates.append(candidate)
            if now < session.not_before < soonest:
                soonest = session.not_before
        self._next_allowed_at = soonest
        return one_for_each_job(candidates)

    def wanted_at(self, candidate: Candidate) -> float:
        """When the candidate's next audio should be ready, if all goes well."""
        if candidate.is_starting:
            return candidate.segment.runnable_at + self.config.first_audio_s
        return candidate.due + candidate.work

    def slots_for(self, request: Request) -> int:
        """How many passes of the request's model can run at once."""
        info = request.voice.info
        return 1 if info.model and not info.is_reentrant else self.slots

    def has_room_for(self, request: Request) -> bool:
        running = sum(batch.segments[0].request.costs is request.costs for batch in self.running)
        return running < self.slots_for(request)

    def others_free_at(self, candidates: Sequence[Candidate], now: float) -> list[float]:
        """When each slot that can help with `candidates` is free, apart from one idle slot."""
        if any(self.slots_for(candidate.segment.request) == 1 for candidate in candidates):
            return []
        busy = [batch.started_at + batch.forecast_s for batch in self.running]
        return [now] * (self.idle_slots - 1 + len(self.encoding)) + busy
