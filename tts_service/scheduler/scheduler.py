"""The scheduler: every change to its state begins here. No threads, and the time is passed in.

It has two kinds of caller. A turn goes through

    open -> submit, ask_for_room -> read_audio, retire, submit, report_... -> close

and the workers go round one loop:

    for batch in scheduler.schedule(now):              # for each idle slot, the most urgent work
        chunks = batch.voice.advance(batch.jobs, ...)  # one forward pass, on that slot's thread
        scheduler.finish(batch, chunks, ...)           # store the audio, and learn the cost

Neither polls. The scheduler calls a request's `wake` when its turn may be able to go on, and
`on_work` when `schedule` may have something new.

The scheduler starts every job, and closes it once: when it ends or fails, when it is replaced by
one with other steps, or when its request closes. A job in a running pass is closed after the pass,
and one that twins share (`twins.py`) when the last of them lets go.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tts_service.audio.types import Encoding, Samples
from tts_service.engines.protocol import STEP, AudioChunk, SynthesisInput, Voice
from tts_service.errors import Reason, TurnError
from tts_service.scheduler import admission, edf, room, steps
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.costs import Ratio, VoiceCosts, encoding_cost
from tts_service.scheduler.deadlines import Candidate
from tts_service.scheduler.device import CPU, Batch, Device
from tts_service.scheduler.identity import identity_of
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
from tts_service.scheduler.twins import Twins
from tts_service.telemetry.timings import SegmentTimings
from tts_service.text.types import FlushPoint, TextSegment

FAULTS_OF_A_DEAD_DEVICE = 20
DEAD_FOR_S = 120.0


class Scheduler:
    def __init__(self, config: SchedulerConfig, on_work: Callable[[bool], None]) -> None:
        """`on_work(urgent)` asks for a call to `schedule`: at once if urgent, otherwise soon."""
        self.config = config
        slots = {CPU: 1, **config.slots}
        self.devices = {name: Device(name, count, config) for name, count in slots.items()}
        self._on_work = on_work
        self._keys = OrderingKeys(config.max_ordering_keys)
        self._costs: dict[Hashable, VoiceCosts] = {}
        self._encoding_costs: dict[tuple[Encoding, int], Ratio] = {}
        self._twins = Twins()

    # The workers' side.

    def schedule(self, now: float) -> list[Batch]:
        """Start a batch in every idle slot for which there is work."""
        batches = []
        for device in self.devices.values():
            if device.recheck_at <= now:
                room.serve_queue(self.devices, device, now)
            while device.idle_slots:
                waiting = edf.waiting(device, now)
                picked = edf.pick(device, waiting, now)
                if device.to_encode and (request := edf.encoder_before(device, picked, now)):
                    _lend_slot(device, request, now)
                    continue
                if not picked:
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
        cpu_s: float = 0.0,
    ) -> None:
        """Take in what a batch made, or why it failed, and free its slot."""
        device = self._device(batch.voice)
        device.running.remove(batch)
        device.busy_s += (ended_at - began_at) * batch.threads
        for segment in batch.segments:
            synth = segment.timings.synth
            synth.add_pass(began_at, ended_at, cpu_s, batch.slot, len(batch.segments))

        if not isinstance(outcome, Exception):
            device.faults_in_a_row = 0
            _store_audio(batch, outcome, began_at, ended_at)
        elif len(batch.segments) == 1:  # Those of a larger batch are each retried alone.
            for twin in batch.segments[0].twins:
                twin.fail(outcome)
            if not isinstance(outcome, TurnError):
                device.faults_in_a_row += 1
                device.last_fault_at = ended_at

        for twin in [twin for segment in batch.segments for twin in segment.twins]:
            twin.running, twin.runs_alone = False, isinstance(outcome, Exception)
            if twin.request.is_closed:
                self._twins.let_go(twin)
            twin.request.session.not_before = -math.inf
            twin.request.wake()
        self._on_work(True)

    def fail_stuck(self, after_s: float, now: float) -> int:
        """Fail the turns of batches that have run for too long, and count those batches."""
        running = (batch for device in self.devices.values() for batch in device.running)
        stuck = [batch for batch in running if now - batch.started_at > after_s]
        for batch in stuck:
            for segment in (twin for each in batch.segments for twin in each.twins):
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

    def costs_of(self, voice: Voice[Any]) -> VoiceCosts:
        model = voice.info.model or identity_of(voice)
        if model not in self._costs:
            self._costs[model] = VoiceCosts(voice.info.max_batch)
        return self._costs[model]

    def forget_costs(self, voice: Voice[Any]) -> None:
        self._costs.pop(voice.info.model or identity_of(voice), None)

    # A turn's side.

    def open(
        self, voice: Voice[Any], params: SchedulingParams, wake: Callable[[], None], now: float
    ) -> Request:
        """Make a turn's request. It costs nothing until it is admitted."""
        ordering = params.ordering
        session = self._keys.session_for(ordering, now) if ordering else PlaybackSession(now)
        is_resampled = params.sample_rate != voice.info.sample_rate
        output = params.encoding, params.sample_rate // 8_000 if is_resampled else 0
        encoding = self._encoding_costs.setdefault(output, encoding_cost(params.encoding))
        index = ordering.index if ordering else 0
        request = Request(voice, self.costs_of(voice), encoding, params, session, index, now, wake)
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
        twin_key: Hashable = None,
    ) -> None:
        """Queue a segment, and `pause` samples of silence.

        If its audio is `ready`, no job runs. Segments in flight with one `twin_key` share a job.
        """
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
            segment.cost.least_s = timings.text.busy_s
            self._twins.start_or_share(segment, twin_key)
        self._reconsider(request)

    def submit_flush(self, request: Request, point: FlushPoint, now: float) -> None:
        """Queue a flush point, which reaches the front once all before it has been read."""
        request.segments.append(
            QueuedSegment(
                request, point, SynthesisInput(()), SegmentTimings(now), now, is_complete=True
            )
        )

    def ask_for_room(self, request: Request, now: float) -> bool:
        """Let the request's segments run, or raise OVERLOADED. Returns whether it must wait.

        If so, ask again at its `gives_up_at`. Once admitted, it is never refused.
        """
        device = self._device(request.voice)
        was_waiting = request in device.waiting
        siblings = [*request.session.requests.values()]
        if request.is_admitted and not was_waiting and admission.is_quiet(device, siblings, now):
            return False
        room.ask(self.devices, request, now)
        if request.has_room or not was_waiting:
            self._on_work(True)
        return not request.has_room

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
        # While a paced listener plays, audio that moves into its buffer releases no work.
        is_paced = now < request.session.not_before < math.inf and request.is_playing(now)
        request.session.clock.send(len(samples) / request.sample_rate, now)
        if not is_paced:
            self._reconsider(request)
        return samples

    def take_slot(self, request: Request) -> bool:
        """Whether the request has a CPU slot to encode in. If not, it is woken when it has."""
        cpu = self.devices[CPU]
        if request not in cpu.encoding and request not in cpu.to_encode:
            cpu.to_encode[request] = None
            if cpu.idle_slots:
                self._on_work(True)
        return request in cpu.encoding

    def give_back_slot(self, request: Request) -> None:
        """Undo `take_slot`, whether or not the request got one."""
        cpu = self.devices[CPU]
        cpu.to_encode.pop(request, None)
        if request in cpu.encoding:
            cpu.encoding.remove(request)
            self._on_work(True)

    def report_encoding(self, request: Request, audio_s: float, cpu_s: float) -> None:
        """Learn what an encoding costs, and free any slot that it ran in."""
        request.encoding_cost.add(cpu_s, audio_s)
        cpu = self.devices[CPU]
        cpu.busy_s += cpu_s if request in cpu.encoding else 0.0
        self.give_back_slot(request)

    def retire(self, request: Request) -> QueuedSegment:
        """Remove the front segment, which has been read to its end."""
        segment = request.segments.popleft()
        assert segment.is_sent
        self._twins.let_go(segment)
        return segment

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
                self._twins.let_go(segment)
        del session.requests[request.index]
        room.leave(device, request, now)
        if not may_retry:
            session.end_turn(request.index, now)
        elif request.is_head:
            session.head_since = now
        self._keys.touch(session, now)
        self._wake_session(session)
        self.give_back_slot(request)
        return left

    def skip_index(self, ordering: Ordering, now: float) -> None:
        """Retire the index of a call that failed before it had a request, if that index is free."""
        with suppress(TurnError):
            session = self._keys.session_for(ordering, now)
            session.end_turn(ordering.index, now)
            self._wake_session(session)

    def _reconsider(self, request: Request) -> None:
        """Note that the request's deadlines changed. With no idle slot, that can wait."""
        request.session.not_before = -math.inf
        if request.has_room and self._device(request.voice).idle_slots:
            self._on_work(False)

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
        for twin in segment.twins:
            twin.steps = replace(segment.steps, reason=reason)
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
        segment.needed_at, segment.request.served_at = candidate.needed_at, now
        for twin in segment.twins:
            twin.running = twin.has_begun = True
    slot = min(set(range(device.slots)) - {batch.slot for batch in device.running})
    jobs = [segment.job for segment in segments if segment.job]
    batch = Batch(leader.voice, segments, jobs, work_items, slot, threads, now, forecast_s)
    device.running.append(batch)
    return batch


def _lend_slot(device: Device, request: Request, now: float) -> None:
    del device.to_encode[request]
    device.encoding.add(request)
    if request.params.is_batch:
        device.batch_owed_at = edf.next_owed_at(device, request.encoding_cost.value, now)
    request.wake()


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
            upcoming = segment.job.upcoming() if segment.job else ()
            for twin in segment.twins:
                twin.receive(chunk, upcoming)
        except Exception as error:
            for twin in segment.twins:
                twin.fail(error)


def _learn(segment: QueuedSegment, chunk: AudioChunk, seconds: float) -> None:
    """Update what admission knows of the voice, from a chunk and its share of the pass."""
    costs, rate = segment.request.costs, segment.request.sample_rate
    if segment.steps and segment.upcoming[0].kind == STEP:
        seconds *= segment.steps.floor / segment.synthesis_input.steps
    segment.cost.least_s += seconds
    if segment.request.voice.info.is_autoregressive:
        segment.cost.shared_s += costs.shared_seconds(segment.upcoming[0])
    if chunk.alignment is not None and segment.characters:
        costs.audio_per_character.add(chunk.alignment.length / rate, segment.characters)
    if len(chunk.samples):
        costs.audio_per_chunk.add(len(chunk.samples) / rate, 1)
    elif chunk.alignment is None:
        return
    alignment = chunk.alignment or segment.alignment
    # Only whole segments count. A first chunk bears the cost of encoding all its sentence, so a
    # run of cancelled turns would make the voice look ten times as expensive.
    if alignment and 0 < alignment.length == segment.made + len(chunk.samples):
        costs.per_audio_second.add(segment.cost.least_s, alignment.length / rate)
        costs.shared_per_audio_second.add(segment.cost.shared_s, alignment.length / rate)
