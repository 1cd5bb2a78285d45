"""The slots of one device, and the turns that compete for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tts_service.engines.protocol import Job, Quantum, Voice
from tts_service.scheduler.deadlines import Claim, claims_of
from tts_service.scheduler.lanes import Lane, Listener, Task


@dataclass(frozen=True, eq=False, slots=True)
class Pass:
    """One call into a voice: the next quantum of each task."""

    voice: Voice[Any]
    tasks: Sequence[Task]
    jobs: Sequence[Job]
    quanta: Sequence[Quantum]
    slot: int
    started_at: float
    forecast_s: float
    width: int
    """How many slots it occupies."""


class Device:
    def __init__(self, slots: int, first_audio_s: float) -> None:
        self.slots = slots
        self.first_audio_s = first_audio_s
        self.lanes: dict[Lane, None] = {}
        """The admitted ones. A dict keeps their order, and with it every tie, repeatable."""
        self.between_calls: dict[Listener, tuple[Lane, float]] = {}
        """For listeners with an ordering key: the lane that closed last, and when. Oldest first."""
        self.passes: list[Pass] = []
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

    def claims(self, now: float) -> list[Claim]:
        """Of the tasks that could run now."""
        claims, seen, soonest = [], set(), math.inf
        for lane in self.lanes:
            listener = lane.listener
            if listener.rests_until <= now and listener not in seen:
                seen.add(listener)
                own = list(claims_of(listener, now))
                listener.rests_until = min((claim.allowed_at for claim in own), default=math.inf)
                claims += [c for c in own if c.allowed_at <= now and c.task.lane in self.lanes]
            if now < listener.rests_until < soonest:
                soonest = listener.rests_until
        self._next_rest_ends_at = soonest
        return claims

    def wanted_at(self, claim: Claim) -> float:
        """When the claim's next audio should be ready, if all goes well."""
        if claim.is_starting:
            return claim.task.submitted_at + self.first_audio_s
        return claim.due + claim.work

    def slots_for(self, lane: Lane) -> int:
        """How many passes of the lane's model can run at once."""
        return 1 if lane.voice.info.model else self.slots

    def has_room_for(self, lane: Lane) -> bool:
        running = sum(run.tasks[0].lane.costs is lane.costs for run in self.passes)
        return running < self.slots_for(lane)

    def others_free_at(self, claims: Sequence[Claim], now: float) -> list[float]:
        """When each slot that can help with `claims` is free, leaving out one that is idle now."""
        if any(self.slots_for(claim.task.lane) == 1 for claim in claims):
            return []
        busy = [run.started_at + run.forecast_s for run in self.passes]
        return [now] * (self.idle_slots - 1) + busy
