"""Every state change of the scheduler. No threads and no clock: the time is passed in.

A turn's request is opened, admitted and closed. Between the last two, slots take its tasks' work items
(see `picking`) and finish them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tts_service.engines.protocol import STEP, AudioChunk, Voice
from tts_service.errors import Reason, TurnError
from tts_service.scheduler import admission, edf
from tts_service.scheduler.costs import VoiceCosts
from tts_service.scheduler.device import Batch, Device
from tts_service.scheduler.ordering import OrderingKeys, use_up
from tts_service.scheduler.request import PlaybackSession, QueuedSegment, Request, SchedulingParams
from tts_service.scheduler.types import Ordering

SOONEST_RETRY_S = 0.25
LATEST_RETRY_S = 5.0


class Scheduler:
    def __init__(self, slots: Mapping[str, int], first_audio_s: float) -> None:
        self.devices = {name: Device(count, first_audio_s) for name, count in slots.items()}
        self.keys = OrderingKeys()
        self._costs: dict[str, VoiceCosts] = {}

    def open(
        self,
        voice: Voice[Any],
        params: SchedulingParams,
        ordering: Ordering | None,
        wake: Callable[[], None],
        now: float,
    ) -> Request:
        """Give a turn its place. It costs nothing until it is admitted."""
        listener = self.keys.listener_for(ordering, now) if ordering else PlaybackSession(now)
        model = voice.info.model or voice.info.name
        if model not in self._costs:
            self._costs[model] = VoiceCosts(voice.info.max_batch)
        index = ordering.index if ordering else 0
        request = Request(voice, self._costs[model], params, listener, index, now, wake)
        listener.requests[index] = request
        if request.is_head:
            listener.clock.resume_no_earlier_than(now + params.start_delay_s)
        return request

    def skip_index(self, ordering: Ordering, now: float) -> PlaybackSession:
        """Use up the index of a call that failed before it had a request."""
        listener = self.keys.listener_for(ordering, now)
        use_up(listener, ordering.index, now)
        listener.mark_dirty()
        return listener

    def admit(self, request: Request, now: float) -> None:
        """Let the request's tasks run from now on, or refuse the turn."""
        device = self._device(request.voice)
        if wait := admission.wait_for_room(device, request, now):
            raise TurnError(
                Reason.OVERLOADED,
                "the server is at capacity and could not speak this turn in time; "
                "retry shortly, or on another replica",
                retry_after_s=min(max(wait, SOONEST_RETRY_S), LATEST_RETRY_S),
            )
        if request.params.is_batch and not any(other.params.is_batch for other in device.requests):
            device.batch_owed_at = max(device.batch_owed_at, now)
        request.admitted = True
        device.requests[request] = None
        request.listener.mark_dirty()

    def close(self, request: Request, now: float, *, may_retry: bool = False) -> None:
        """Forget a turn. If a work item of it is running, what that makes is dropped."""
        listener, device = request.listener, self._device(request.voice)
        request.tasks.clear()
        del listener.requests[request.index]
        if request.admitted:
            del device.requests[request]
            admission.keep_share(device, request, now)
        if not may_retry:
            use_up(listener, request.index, now)
        elif request.is_head:
            listener.floor_since = now
        listener.mark_dirty()
        self.keys.touch(listener, now)

    def take(self, now: float) -> list[Batch]:
        """Begin a pass in every idle slot for which there is work."""
        begun = []
        for device in self.devices.values():
            while run := edf.take(device, now):
                begun.append(run)
        return begun

    @property
    def wake_at(self) -> float:
        """When `take` may find work although nothing else has happened."""
        return min(device.wake_at for device in self.devices.values())

    def finish(
        self,
        run: Batch,
        outcome: Sequence[AudioChunk] | Exception,
        began_at: float,
        ended_at: float,
    ) -> None:
        """Take in what a pass made, or why it failed."""
        device, seconds = self._device(run.voice), ended_at - began_at
        device.passes.remove(run)
        device.busy_s += seconds * run.width
        for task in run.tasks:
            task.running = False
            task.request.listener.mark_dirty()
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
        costs = run.tasks[0].request.costs
        shares = [run.forecast_s] if run.width > 1 else costs.record(run.work_items, seconds)
        for task, chunk, share in zip(run.tasks, outcome, shares, strict=True):
            _learn(task, chunk, share)
            if len(chunk.samples):
                audio_s = len(chunk.samples) / task.request.sample_rate
                task.synth.add_audio(audio_s, slack_s=task.needed_at - ended_at)
            try:
                task.receive(chunk)
            except Exception as error:
                task.fail(error)

    def _device(self, voice: Voice[Any]) -> Device:
        return self.devices[voice.info.device]


def _learn(task: QueuedSegment, chunk: AudioChunk, seconds: float) -> None:
    costs, rate = task.request.costs, task.request.sample_rate
    if task.steps and task.upcoming[0].kind == STEP:
        seconds *= task.steps.floor / task.synthesis_input.steps
    task.least_cost_s += seconds
    if chunk.alignment is not None and task.characters:
        costs.audio_per_character.add(chunk.alignment.length / rate, task.characters)
    if len(chunk.samples):
        costs.audio_per_chunk.add(len(chunk.samples) / rate, 1)
        alignment = chunk.alignment or task.alignment
        # Only whole segments count. A first chunk carries the cost of all its sentence's text, so
        # a run of turns that are cut short would make the voice look ten times as dear.
        if alignment and task.made + len(chunk.samples) == alignment.length:
            costs.per_audio_second.add(task.least_cost_s, alignment.length / rate)
