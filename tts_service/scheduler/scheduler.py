"""The scheduler: every change to its state is made here. No threads, and the time is passed in.

It has two kinds of caller. A turn goes through

    open -> submit, admit -> read_audio, retire, submit, report_... -> close

and the workers go round one loop:

    for batch in scheduler.schedule(now):              # for each idle slot, the most urgent work
        chunks = batch.voice.advance(batch.jobs, ...)  # one forward pass, on that slot's thread
        scheduler.finish(batch, chunks, ...)           # store the audio, and learn the cost

Neither polls. The scheduler calls a request's `wake` when its turn may be able to go on, and
`on_work` when `schedule` may have something new.

The scheduler starts every job, and closes it once: when it ends or fails, when it is replaced by
one with other steps, or when its request closes. A job in a running pass is closed after the pass.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tts_service.audio.types import Samples
from tts_service.engines.protocol import STEP, AudioChunk, SynthesisInput, Voice
from tts_service.errors import Reason, TurnError
from tts_service.scheduler import admission, edf, steps
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.costs import VoiceCosts
from tts_service.scheduler.deadlines import Candidate
from tts_service.scheduler.device import Batch, Device
from tts_service.scheduler.ordering import OrderingKeys
from tts_service.scheduler.request import (
    Ordering,
    PlaybackSession,
    QueuedSegment,
    Request,
    SchedulingParams,
    StepPlan,
    StepReason,
)
from tts_service.telemetry.timings import SegmentTimings
from tts_service.text.types import FlushPoint, TextSegment

SOONEST_RETRY_S = 0.25
LATEST_RETRY_S = 5.0
FAULTS_OF_A_DEAD_DEVICE = 20
DEAD_FOR_S = 120.0


class Scheduler:
    def __init__(self, config: SchedulerConfig, on_work: Callable[[bool], None]) -> None:
        """`on_work(urgent)` asks for a call to `schedule`: at once if urgent, otherwise soon."""
        self.config = config
        self.devices = {name: Device(slots, config) for name, slots in config.slots.items()}
        self._on_work = on_work
        self._keys = OrderingKeys(config.max_ordering_keys)
        self._costs: dict[str, VoiceCosts] = {}

    # The workers' side.

    def schedule(self, now: float) -> list[Batch]:
        """Start a batch in every idle slot for which there is work."""
        batches = []
        for device in self.devices.values():
            while device.idle_slots:
                waiting = edf.waiting(device, now)
                if not (picked := edf.pick(device, waiting, now)):
                    break
                for candidate in picked:
                    _settle_steps(device, candidate, waiting, now)
                threads = edf.threads_for(device, picked[0], waiting)
                batches.append(_start_batch(device, picked, threads, now))
        return batches

    @property
    def wake_at(self) -> float:
        """When to call `schedule` again if nothing else happens."""
        return min(device.wake_at for device in self.devices.values())

    def finish(
        self,
        batch: Batch,
        outcome: Sequence[AudioChunk] | Exception,
        began_at: float,
        ended_at: float,
    ) -> None:
        """Take in what a batch made, or why it failed, and free its slot."""
        device = self._device(batch.voice)
        device.running.remove(batch)
        device.busy_s += (ended_at - began_at) * batch.threads
        for segment in batch.segments:
            segment.running, segment.runs_alone = False, isinstance(outcome, Exception)
            segment.timings.synth.add_pass(began_at, ended_at, batch.slot, len(batch.segments))

        if not isinstance(outcome, Exception):
            device.faults_in_a_row = 0
            _store_audio(batch, outcome, began_at, ended_at)
        elif len(batch.segments) == 1:  # Those of a larger batch are each retried alone.
            batch.segments[0].fail(outcome)
            if not isinstance(outcome, TurnError):
                device.faults_in_a_row += 1
                device.last_fault_at = ended_at

        for segment in batch.segments:
            if segment.request.is_closed:
                segment.close_job()
            segment.request.session.not_before = -math.inf
            segment.request.wake()
        self._on_work(True)

    def fail_stuck(self, after_s: float, now: float) -> int:
        """Fail the turns of batches that have run for too long, and count those batches."""
        running = (batch for device in self.devices.values() for batch in device.running)
        stuck = [batch for batch in running if now - batch.started_at > after_s]
        for batch in stuck:
            for segment in batch.segments:
                message = f"the model has not answered for {after_s:g} s"
                segment.error = TurnError(Reason.ENGINE_FAULT, message)
                segment.request.wake()
        return len(stuck)

    def has_dead_device(self, now: float) -> bool:
        """Whether every pass on a device fails, as when a GPU has lost its context.

        This expires, because an unready replica gets no traffic that could show it has recovered.
        """
        return any(
            device.faults_in_a_row >= FAULTS_OF_A_DEAD_DEVICE
            and now - device.last_fault_at < DEAD_FOR_S
            for device in self.devices.values()
        )

    # A turn's side.

    def open(
        self, voice: Voice[Any], params: SchedulingParams, wake: Callable[[], None], now: float
    ) -> Request:
        """Make a turn's request. It costs nothing until it is admitted."""
        ordering = params.ordering
        session = self._keys.session_for(ordering, now) if ordering else PlaybackSession(now)
        model = voice.info.model or voice.info.name
        if model not in self._costs:
            self._costs[model] = VoiceCosts(voice.info.max_batch)
        index = ordering.index if ordering else 0
        request = Request(voice, self._costs[model], params, session, index, now, wake)
        session.requests[index] = request
        if request.is_head:
            session.clock.resume_no_earlier_than(now + params.start_delay_s)
        return request

    def plan_steps(self, request: Request, characters: int) -> StepPlan | None:
        """The steps that a segment of this spoken length may get. None: the voice has no steps."""
        return steps.plan(self.config, request.params, request.voice.info.max_steps, characters)

    def submit(
        self,
        request: Request,
        source: TextSegment,
        synthesis_input: SynthesisInput,
        timings: SegmentTimings,
        now: float,
        *,
        pause: int = 0,
        step_plan: StepPlan | None = None,
        ready: AudioChunk | None = None,
    ) -> None:
        """Queue a segment, and `pause` samples of silence. If its audio is `ready`, no job runs."""
        # The shorter of the two lengths leaves silent markup out of the duration estimate.
        characters = min(len(source.text), len(source.spoken_text)) / synthesis_input.speed
        if ready and step_plan:
            step_plan = replace(step_plan, reason=StepReason.CACHED)
        segment = QueuedSegment(
            request, source, synthesis_input, timings, now, characters, pause, step_plan
        )
        request.segments.append(segment)
        if ready:
            segment.receive(ready)
        else:
            segment.start_job(synthesis_input)
        self._reconsider(request)

    def submit_flush(self, request: Request, point: FlushPoint, now: float) -> None:
        """Queue a flush point, which reaches the front once all before it has been read."""
        request.segments.append(
            QueuedSegment(
                request, point, SynthesisInput(()), SegmentTimings(now), now, is_complete=True
            )
        )

    def admit(self, request: Request, now: float) -> None:
        """Let the request's segments run from now on, or raise OVERLOADED."""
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
        request.is_admitted = True
        device.requests[request] = None
        self._reconsider(request, urgent=True)

    def wait_for_head(self, request: Request, now: float) -> float:
        """Until when a request may wait behind an earlier index. After that: INDEX_MISSING."""
        session, wait_s = request.session, self.config.missing_index_wait_s
        if session.head_index in session.requests:
            return math.inf
        if now < (gives_up_at := max(request.opened_at, session.head_since) + wait_s):
            return gives_up_at
        raise TurnError(
            Reason.INDEX_MISSING,
            f"index {session.head_index} of ordering key {session.key!r} did not arrive within "
            f"{wait_s:g} s, so index {request.index} cannot be spoken",
        )

    def read_audio(self, request: Request, most: int, now: float) -> Samples:
        """Up to `most` samples of the front segment, which from now on count as sent."""
        segment = request.segments[0]
        samples = segment.audio[segment.sent : min(segment.made, segment.sent + most)]
        segment.sent += len(samples)
        request.session.clock.send(len(samples) / request.sample_rate, now)
        self._reconsider(request)
        return samples

    def retire(self, request: Request) -> QueuedSegment:
        """Remove the front segment, which has been read to its end."""
        assert request.segments[0].is_sent
        return request.segments.popleft()

    def report_text(self, request: Request, held_characters: float, last_text_at: float) -> None:
        """Note the text that a turn has yet to submit. Admission counts it as work to come."""
        request.held_characters, request.last_text_at = held_characters, last_text_at

    def report_playback(self, request: Request, played_s: float, paused: bool, now: float) -> None:
        """Set the session's clock. Only the head knows where the listener is."""
        if request.is_head:
            request.session.clock.report(request.session.head_start + played_s, paused, now)
            self._reconsider(request)

    def close(
        self, request: Request, now: float, *, may_retry: bool = False
    ) -> list[QueuedSegment]:
        """End a request and return the rest of its queue. `may_retry` leaves its index free."""
        session, device = request.session, self._device(request.voice)
        left = list(request.segments)
        request.segments.clear()
        request.is_closed = True
        for segment in left:
            if not segment.running:
                segment.close_job()
        del session.requests[request.index]
        if request.is_admitted:
            del device.requests[request]
            admission.keep_share(device, request, now)
        if not may_retry:
            session.end_turn(request.index, now)
        elif request.is_head:
            session.head_since = now
        self._keys.touch(session, now)
        self._wake_session(session)
        return left

    def skip_index(self, ordering: Ordering, now: float) -> None:
        """Retire the index of a call that failed before it had a request, if that index is free."""
        with suppress(TurnError):
            session = self._keys.session_for(ordering, now)
            session.end_turn(ordering.index, now)
            self._wake_session(session)

    def _reconsider(self, request: Request, *, urgent: bool = False) -> None:
        """Note that the request's deadlines changed. With no idle slot, that can wait."""
        request.session.not_before = -math.inf
        if request.is_admitted and self._device(request.voice).idle_slots:
            self._on_work(urgent)

    def _wake_session(self, session: PlaybackSession) -> None:
        """A turn has ended: another may now be the head, or have room to run."""
        session.not_before = -math.inf
        for request in session.requests.values():
            request.wake()
        self._on_work(False)

    def _device(self, voice: Voice[Any]) -> Device:
        return self.devices[voice.info.device]


def _settle_steps(device: Device, candidate: Candidate, waiting: edf.Waiting, now: float) -> None:
    """Fix the number of steps of a segment that is about to take its first."""
    segment = candidate.segment
    if segment.steps and segment.steps.reason is None:
        count, reason = steps.choose(device, candidate, segment.steps, waiting.interactive, now)
        segment.steps = replace(segment.steps, reason=reason)
        if count != segment.synthesis_input.steps:
            segment.start_job(replace(segment.synthesis_input, steps=count))


def _start_batch(device: Device, picked: Sequence[Candidate], threads: int, now: float) -> Batch:
    segments = [candidate.segment for candidate in picked]
    work_items = [segment.upcoming[0] for segment in segments]
    leader = segments[0].request
    size = sum(work_item.size for work_item in work_items)
    forecast_s = leader.costs.pass_seconds(work_items[0].kind, size)
    if leader.params.is_batch:
        device.batch_owed_at = edf.next_owed_at(device, forecast_s, now)
    for candidate in picked:
        segment = candidate.segment
        segment.running, segment.needed_at = True, candidate.needed_at
        segment.request.served_at = now
    slot = min(set(range(device.slots)) - {batch.slot for batch in device.running})
    jobs = [segment.job for segment in segments if segment.job]
    batch = Batch(leader.voice, segments, jobs, work_items, slot, threads, now, forecast_s)
    device.running.append(batch)
    return batch


def _store_audio(
    batch: Batch, chunks: Sequence[AudioChunk], began_at: float, ended_at: float
) -> None:
    if batch.threads > 1:  # Costs are those of one thread, so this pass cannot update them.
        shares = [batch.forecast_s] * len(chunks)
    else:
        shares = batch.segments[0].request.costs.record(batch.work_items, ended_at - began_at)
    for segment, chunk, share in zip(batch.segments, chunks, shares, strict=True):
        _learn(segment, chunk, share)
        if len(chunk.samples):
            audio_s = len(chunk.samples) / segment.request.sample_rate
            segment.timings.synth.add_audio(audio_s, slack_s=segment.needed_at - ended_at)
        try:
            segment.receive(chunk)
        except Exception as error:
            segment.fail(error)


def _learn(segment: QueuedSegment, chunk: AudioChunk, seconds: float) -> None:
    """Update what admission knows of the voice, from a chunk and its share of the pass."""
    costs, rate = segment.request.costs, segment.request.sample_rate
    if segment.steps and segment.upcoming[0].kind == STEP:
        seconds *= segment.steps.floor / segment.synthesis_input.steps
    segment.least_cost_s += seconds
    if chunk.alignment is not None and segment.characters:
        costs.audio_per_character.add(chunk.alignment.length / rate, segment.characters)
    if len(chunk.samples):
        costs.audio_per_chunk.add(len(chunk.samples) / rate, 1)
        alignment = chunk.alignment or segment.alignment
        # Only whole segments count. A first chunk bears the cost of encoding all its sentence, so
        # a run of cancelled turns would make the voice look ten times as expensive.
        if alignment and segment.made + len(chunk.samples) == alignment.length:
            costs.per_audio_second.add(segment.least_cost_s, alignment.length / rate)
