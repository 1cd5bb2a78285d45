"""Every state change of the scheduler. No threads and no clock: the time is passed in.

A turn's lane is opened, admitted and closed. Between the last two, slots take its tasks' quanta
(see `picking`) and finish them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tts_service.engines.protocol import STEP, Piece, Voice
from tts_service.errors import Reason, TurnError
from tts_service.scheduler import admission, picking
from tts_service.scheduler.costs import VoiceCosts
from tts_service.scheduler.device import Device, Pass
from tts_service.scheduler.lanes import Lane, Listener, Task, Terms
from tts_service.scheduler.ordering import OrderingKeys, use_up
from tts_service.values import Ordering

SOONEST_RETRY_S = 0.25
LATEST_RETRY_S = 5.0


class Policy:
    def __init__(self, slots: Mapping[str, int], first_audio_s: float) -> None:
        self.devices = {name: Device(count, first_audio_s) for name, count in slots.items()}
        self.keys = OrderingKeys()
        self._costs: dict[str, VoiceCosts] = {}

    def open(
        self,
        voice: Voice[Any],
        terms: Terms,
        ordering: Ordering | None,
        wake: Callable[[], None],
        now: float,
    ) -> Lane:
        """Give a turn its place. It costs nothing until it is admitted."""
        listener = self.keys.listener_for(ordering, now) if ordering else Listener(now)
        model = voice.info.model or voice.info.name
        if model not in self._costs:
            self._costs[model] = VoiceCosts(voice.info.max_batch)
        index = ordering.index if ordering else 0
        lane = Lane(voice, self._costs[model], terms, listener, index, now, wake)
        listener.lanes[index] = lane
        if lane.has_floor:
            listener.clock.resume_no_earlier_than(now + terms.start_delay_s)
        return lane

    def forfeit(self, ordering: Ordering, now: float) -> Listener:
        """Use up the index of a call that failed before it had a lane."""
        listener = self.keys.listener_for(ordering, now)
        use_up(listener, ordering.index, now)
        listener.stir()
        return listener

    def admit(self, lane: Lane, now: float) -> None:
        """Let the lane's tasks run from now on, or refuse the turn."""
        device = self._device(lane.voice)
        if wait := admission.wait_for_room(device, lane, now):
            raise TurnError(
                Reason.OVERLOADED,
                "the server is at capacity and could not speak this turn in time; "
                "retry shortly, or on another replica",
                retry_after_s=min(max(wait, SOONEST_RETRY_S), LATEST_RETRY_S),
            )
        if lane.terms.is_batch and not any(other.terms.is_batch for other in device.lanes):
            device.batch_owed_at = max(device.batch_owed_at, now)
        lane.admitted = True
        device.lanes[lane] = None
        lane.listener.stir()

    def close(self, lane: Lane, now: float, *, may_retry: bool = False) -> None:
        """Forget a turn. If a quantum of it is running, what that makes is dropped."""
        listener, device = lane.listener, self._device(lane.voice)
        lane.tasks.clear()
        del listener.lanes[lane.index]
        if lane.admitted:
            del device.lanes[lane]
            admission.keep_share(device, lane, now)
        if not may_retry:
            use_up(listener, lane.index, now)
        elif lane.has_floor:
            listener.floor_since = now
        listener.stir()
        self.keys.touch(listener, now)

    def take(self, now: float) -> list[Pass]:
        """Begin a pass in every idle slot for which there is work."""
        begun = []
        for device in self.devices.values():
            while run := picking.take(device, now):
                begun.append(run)
        return begun

    @property
    def wake_at(self) -> float:
        """When `take` may find work although nothing else has happened."""
        return min(device.wake_at for device in self.devices.values())

    def finish(
        self, run: Pass, outcome: Sequence[Piece] | Exception, began_at: float, ended_at: float
    ) -> None:
        """Take in what a pass made, or why it failed."""
        device, seconds = self._device(run.voice), ended_at - began_at
        device.passes.remove(run)
        device.busy_s += seconds * run.width
        for task in run.tasks:
            task.running = False
            task.lane.listener.stir()
            task.synth.add_pass(began_at, ended_at, run.slot, len(run.tasks))
            task.runs_alone = isinstance(outcome, Exception)
        if isinstance(outcome, Exception):
            if len(run.tasks) == 1:
                run.tasks[0].fail(outcome)
                if not isinstance(outcome, TurnError):
                    device.faults_in_a_row += 1
                    device.last_fault_at = ended_at
            return
        device.faults_in_a_row = 0

        # Costs are those of one slot, about which a wide pass says nothing.
        costs = run.tasks[0].lane.costs
        shares = [run.forecast_s] if run.width > 1 else costs.record(run.quanta, seconds)
        for task, piece, share in zip(run.tasks, outcome, shares, strict=True):
            _learn(task, piece, share)
            if len(piece.samples):
                audio_s = len(piece.samples) / task.lane.sample_rate
                task.synth.add_audio(audio_s, slack_s=task.needed_at - ended_at)
            try:
                task.receive(piece)
            except Exception as error:
                task.fail(error)

    def _device(self, voice: Voice[Any]) -> Device:
        return self.devices[voice.info.device]


def _learn(task: Task, piece: Piece, seconds: float) -> None:
    costs, rate = task.lane.costs, task.lane.sample_rate
    if task.steps and task.upcoming[0].kind == STEP:
        seconds *= task.steps.floor / task.script.steps
    task.least_cost_s += seconds
    if piece.outline is not None and task.characters:
        costs.audio_per_character.add(piece.outline.length / rate, task.characters)
    if len(piece.samples):
        costs.audio_per_piece.add(len(piece.samples) / rate, 1)
        outline = piece.outline or task.outline
        # Only whole segments count. A first chunk carries the cost of all its sentence's text, so
        # a run of turns that are cut short would make the voice look ten times as dear.
        if outline and task.made + len(piece.samples) == outline.length:
            costs.per_audio_second.add(task.least_cost_s, outline.length / rate)
