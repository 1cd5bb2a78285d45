"""The slots of one device, and the turns that compete for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tts_service.engines.protocol import Job, Voice, WorkItem
from tts_service.scheduler.deadlines import Candidate, candidates_of
from tts_service.scheduler.request import PlaybackSession, QueuedSegment, Request


@dataclass(frozen=True, eq=False, slots=True)
class Batch:
    """One call into a voice: the next work item of each task."""

    voice: Voice[Any]
    tasks: Sequence[QueuedSegment]
    jobs: Sequence[Job]
    work_items: Sequence[WorkItem]
    slot: int
    started_at: float
    forecast_s: float
    width: int
    """How many slots it occupies."""


class Device:
    def __init__(self, slots: int, first_audio_s: float) -> None:
        self.slots = slots
        self.first_audio_s = first_audio_s
        self.requests: dict[Request, None] = {}
        """The admitted ones. A dict keeps their order, and with it every tie, repeatable."""
        self.between_calls: dict[PlaybackSession, tuple[Request, float]] = {}
        """For listeners with an ordering key: the request that closed last, and when. Oldest first."""
        self.passes: list[Batch] = []
        self.busy_s = 0.0
        self.faults_in_a_row = 0
        self.last_fault_at = -math.inf
        self.batch_owed_at = -math.inf
        self._next_rest_ends_at = math.inf

    @property
    def idle_slots(self) -> int:
        return self.slots - sum(run.width for run in self.passes)

    @property
    def wake_at(self) -> float:
        """When work that `max_lead_ms` holds back may run, if a slot is waiting for it."""
        return self._next_rest_ends_at if self.idle_slots else math.inf

    def candidates(self, now: float) -> list[Candidate]:
        """Of the tasks that could run now."""
        candidates, seen, soonest = [], set(), math.inf
        for request in self.requests:
            listener = request.listener
            if listener.not_before <= now and listener not in seen:
                seen.add(listener)
                own = list(candidates_of(listener, now))
                listener.not_before = min(
                    (candidate.allowed_at for candidate in own), default=math.inf
                )
                candidates += [
                    c for c in own if c.allowed_at <= now and c.task.request in self.requests
                ]
            if now < listener.not_before < soonest:
                soonest = listener.not_before
        self._next_rest_ends_at = soonest
        return candidates

    def wanted_at(self, candidate: Candidate) -> float:
        """When the candidate's next audio should be ready, if all goes well."""
        if candidate.is_starting:
            return candidate.task.submitted_at + self.first_audio_s
        return candidate.due + candidate.work

    def slots_for(self, request: Request) -> int:
        """How many passes of the request's model can run at once."""
        return 1 if request.voice.info.model else self.slots

    def has_room_for(self, request: Request) -> bool:
        running = sum(run.tasks[0].request.costs is request.costs for run in self.passes)
        return running < self.slots_for(request)

    def others_free_at(self, candidates: Sequence[Candidate], now: float) -> list[float]:
        """When each slot that can help with `candidates` is free, leaving out one that is idle now."""
        if any(self.slots_for(candidate.task.request) == 1 for candidate in candidates):
            return []
        busy = [run.started_at + run.forecast_s for run in self.passes]
        return [now] * (self.idle_slots - 1) + busy
