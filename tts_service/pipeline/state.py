"""The state machine of one turn. Every transition of a turn is in this file.

Theory of operation
===================

A turn is one call's speech. Text arrives in pieces of any size, at any pace. Audio must leave in
order, as early as possible, and then no later than the listener needs it. `TurnState` stands
between the two. It does no I/O, never waits and never reads a clock, so the server (`driver.py`)
and the simulation (`tools/simulation`) run the same code.

Its owner tells it what happened (`on_text`, `on_flush`, `on_end`, `on_playback`, `on_error`), and
calls `poll(now)` for the next action. It carries that action out and polls again. When the action
is `Wait`, it sleeps until the given time, the next input, or the scheduler's call to `wake`,
whichever comes first. Polling early is harmless. An owner that cannot keep up, because its client
is not reading, just polls later, and that is all there is to back-pressure. `poll` raises if the
turn fails. However the turn ends, the owner calls `close`.

The way of the text
-------------------

    on_text -> TextBuffer -> the request's queue, in the scheduler -> poll -> Speak
               characters    segments, being filled with audio

Text waits in the buffer until it makes a segment: a sentence, or a clause if the listener is about
to underrun, or whatever there is once the writer has been quiet for `idle_flush_ms`. Each poll
first moves segments from the buffer to the queue, for as long as there is room:

- At most `MAX_QUEUED` are queued, and at most `MAX_IN_SYNTHESIS` of those are still being made.
  That lets one turn use several slots, and bounds what a cancelled turn wastes.
- Until the first audio is out, only one is being made, since the others would compete with it. A
  turn that waits behind another is in no such hurry. Nor does the rule apply to a voice that
  renders segments whole: its first clause is short, and the next must be ready when that one ends.

There is one queue, and the scheduler owns it. A flush takes a place in it too, which is how
`Flushed` comes to follow all the audio of the text before it.

The phases
----------

    OPENING --> ADMITTED --> BETWEEN_SEGMENTS <--> IN_SEGMENT
       |                 Start      |       Announce,  Speak...
       v                            v       Retire
    REFUSED                       Finish                        any phase --> CLOSED

OPENING. The turn costs nothing yet. It asks for admission when it has a first segment, when its
text ends, or `ADMISSION_WAIT_S` after its first text. The short wait lets a text whose end is right
behind it be judged by its real length. It is no longer than that so that a turn fed by a language
model is refused at its first token, and can go to another replica while the model writes on.
With `max_wait_ms`, it stays here while it waits for room.

REFUSED. There was no room. The turn's ordering index stays free for a retry.

ADMITTED. Its segments are being synthesized, but nothing goes out until it has something to say
and is the head of its playback session: every earlier call under its ordering key has ended. Then
comes `Start`. So until that action, a turn can still fail without having said anything.

BETWEEN_SEGMENTS. The front of the queue decides. A flush point gives `Flush`. A segment gives
`Announce` once its first audio is ready to go. An empty queue gives `Finish` if the text has ended.

IN_SEGMENT. `Speak` hands out the audio as it is made, and `Retire` follows the last of it. With
`max_lead_ms`, audio is held back while the listener has more than that buffered. A costly
encoding takes a slot, which `on_encoded` frees, unless the listener is about to need that audio.
An autoregressive voice's segment is announced without a length, which only `Retire` settles.

In the last three phases, a turn that has gone quiet may lose its room. It asks again when it has
something to say, and says nothing new until it has room. So it starts late, but then has no gap.

The timers
----------

`Wait.until` is the earliest of those that apply:

- the text buffer's, for an idle flush or a clause that has become urgent;
- the admission wait, and the end of a wait for room;
- the moment at which audio that waits for a slot to be encoded in can wait no longer;
- pacing: when the listener's buffer falls to `max_lead_ms`;
- the wait for an earlier ordering index that has not arrived, which ends in INDEX_MISSING;
- `idle_s` with no text and nothing left to hear, which ends in IDLE;
- `stall_s` of waiting for the caller, with no text, audio or playback progress: IDLE as well.

No timer runs against the model. A pass that never ends is for the server's watchdog.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, TypeAlias

from tts_service.audio.types import Samples
from tts_service.engines.protocol import Alignment, Voice
from tts_service.errors import TurnError
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.pipeline.config import TurnConfig
from tts_service.pipeline.submitter import Submitter
from tts_service.pipeline.text_buffer import TextBuffer
from tts_service.scheduler.request import QueuedSegment, SchedulingParams
from tts_service.scheduler.scheduler import Scheduler
from tts_service.telemetry.timings import SegmentTimings, Stage
from tts_service.text.types import FlushPoint, TextSegment

MAX_QUEUED = 8
MAX_IN_SYNTHESIS = 3
ADMISSION_WAIT_S = 0.015
LONG_UNARY_CHARACTERS = 500
"""A unary call with more text than this, at speed 1, is no reply that someone is waiting to hear.
It has batch priority."""
_ENCODE_NOW_S = 0.5
"""With no more than this left to hear, a listener's audio is encoded without waiting for a slot."""
_SHORTEST_CHUNK_S, _LONGEST_CHUNK_S = 0.25, 1.0
_SHORTEST_LEAD_S = 0.1
"""A smaller `max_lead_ms` than this would leave no time to deliver the next chunk."""


class Phase(Enum):
    OPENING = auto()
    REFUSED = auto()
    ADMITTED = auto()
    BETWEEN_SEGMENTS = auto()
    IN_SEGMENT = auto()
    CLOSED = auto()


@dataclass(slots=True)
class Wait:
    """There is nothing to do before `until`, unless an input or a wake comes first."""

    until: float
    awaited: Literal["room", "text", ""] = field(default="", compare=False)
    """For the turn's spans."""


@dataclass(slots=True)
class Start:
    """Tell the caller that the turn has started."""


@dataclass(slots=True)
class Announce:
    """Describe a segment to the caller. Its audio comes next."""

    text: TextSegment
    alignment: Alignment | None
    """None for an autoregressive voice, even if the segment was cached."""
    length: int
    """In samples, with its pause. It means nothing without an alignment."""
    steps: int


@dataclass(slots=True)
class Speak:
    """Encode and send these samples."""

    samples: Samples
    timings: SegmentTimings


@dataclass(slots=True)
class Retire:
    """Record a segment, all of which has been sent."""

    timings: SegmentTimings


@dataclass(slots=True)
class Flush:
    """Send what the encoder holds back, and answer the caller's flush."""

    text_end: int


@dataclass(slots=True)
class Finish:
    """End the stream. There are no more actions."""


Action: TypeAlias = Wait | Start | Announce | Speak | Retire | Flush | Finish


class TurnState:
    def __init__(
        self,
        config: TurnConfig,
        voice: Voice[Any],
        scheduler: Scheduler,
        cache: SegmentCache,
        limits: Limits,
        *,
        wake: Callable[[], None],
        stopwatch: Callable[[], float],
        now: float,
    ) -> None:
        """`stopwatch` times the text work, which counts towards the voice's cost."""
        self.phase = Phase.OPENING
        self._config = config
        self._limits = limits
        self._scheduler = scheduler
        self._stopwatch = stopwatch
        info = voice.info
        self._text = TextBuffer(
            config, limits, info.takes_clauses, now, reads_any_script=info.reads_any_script
        )
        self._text_stage = Stage()
        """The text work that has gone into the next segment."""
        self._text_timer = math.inf
        self.request = scheduler.open(voice, _scheduling_params(config, now), wake, now)
        """The turn as the scheduler sees it. Read it freely; change it through the scheduler."""
        self._submitter = Submitter(config, scheduler, self.request, cache)
        # A paced listener gets smaller chunks, since each can take it that far past its lead.
        chunk_s = min(max(self.request.params.max_lead_s / 2, _SHORTEST_CHUNK_S), _LONGEST_CHUNK_S)
        self._chunk_samples = int(voice.info.sample_rate * chunk_s)
        self._error: Exception | None = None
        self._has_sounded = False
        self._sent_s = self._played_s = 0.0
        self._progressed_at = now
        """When audio last went out, or playback last got further."""

    def on_text(self, text: str, now: float) -> None:
        self._text.write(text, now)

    def on_flush(self, now: float) -> None:
        self._text.flush(now)

    def on_end(self) -> None:
        self._text.end()

    def on_playback(self, played_s: float, paused: bool, now: float) -> None:
        self._scheduler.report_playback(self.request, played_s, paused, now)
        if (played_s := min(played_s, self._sent_s)) > self._played_s:
            self._played_s, self._progressed_at = played_s, now

    def on_encoded(self, samples: int, cpu_s: float) -> None:
        """The samples of a `Speak` have been encoded. Not needed for plain PCM."""
        self._scheduler.report_encoding(self.request, samples / self.request.sample_rate, cpu_s)

    def on_error(self, error: Exception) -> None:
        """Make the next `poll` raise `error`."""
        self._error = error

    def poll(self, now: float) -> Action:
        """The next action. Raises what ends the turn early."""
        assert self.phase is not Phase.CLOSED
        if self._error:
            raise self._error
        self._prefetch(now)
        request = self.request
        lacks_text = not (request.segments or self._text.is_drained)

        if self.phase is Phase.OPENING:
            admit_at = self._text.first_text_at + ADMISSION_WAIT_S
            if lacks_text and now < admit_at:
                return self._wait_for_text(admit_at, now)
        if not request.has_room and (wait := self._ask_for_room(now)):
            return wait
        if self.phase is Phase.OPENING:
            self.phase = Phase.ADMITTED

        if lacks_text:
            return self._wait_for_text(math.inf, now)

        if self.phase is Phase.ADMITTED:
            if not request.is_head:
                return self._wait(self._scheduler.wait_for_head(request, now))
            self.phase, self._progressed_at = Phase.BETWEEN_SEGMENTS, now
            return Start()

        return self._deliver(request.segments[0], now) if request.segments else Finish()

    def close(self, now: float) -> list[SegmentTimings]:
        """Free the turn's share and its ordering index. Returns the segments not yet retired."""
        if self.phase is Phase.CLOSED:
            return []
        may_retry, self.phase = self.phase is Phase.REFUSED, Phase.CLOSED
        left = self._scheduler.close(self.request, now, may_retry=may_retry)
        return [self._account(each) for each in left if isinstance(each.source, TextSegment)]

    def _prefetch(self, now: float) -> None:
        """Move segments from the text buffer to the queue while there is room."""
        text, request = self._text, self.request
        self._text_timer = math.inf
        while not text.is_drained and self._has_room():
            ahead_s = math.inf if request.params.is_batch else request.audio_ahead_s(now)
            began_at = self._stopwatch()
            item = text.read(now, ahead_s)
            stage = self._text_stage
            stage.add(began_at, self._stopwatch())
            if not text.is_preparing:
                self._text_stage = Stage()

            if isinstance(item, TextSegment):
                self._submitter.submit(item, SegmentTimings(stage.ended_at, stage, item.text), now)
            elif item is not None:
                self._scheduler.submit_flush(request, item, now)
            else:
                is_shrinking = request.is_playing(now) or not ahead_s
                self._text_timer = text.next_timer(now, ahead_s if is_shrinking else math.inf)
                break
        last_text_at = -math.inf if text.has_ended else text.last_text_at
        self._scheduler.report_text(request, text.unread / self._config.speed, last_text_at)

    def _has_room(self) -> bool:
        request = self.request
        awaits_first_audio = request.is_head and not self._has_sounded
        most = (
            1 if awaits_first_audio and not request.voice.info.renders_whole else MAX_IN_SYNTHESIS
        )
        return len(request.segments) < MAX_QUEUED and request.in_synthesis < most

    def _ask_for_room(self, now: float) -> Wait | None:
        """None if the turn may go on: it has room, is quiet, or has older audio to send."""
        request = self.request
        if request.is_admitted and not request.segments:
            return None
        try:
            is_waiting = self._scheduler.ask_for_room(request, now)
        except TurnError as refusal:
            self.phase, self._error = Phase.REFUSED, refusal
            raise
        if not is_waiting:
            return None
        if request.is_admitted:
            front = request.segments[0]
            is_older = front.submitted_at < request.asked_at
            if isinstance(front.source, FlushPoint) or (is_older and front.can_be_read):
                return None
        self._progressed_at = now
        return Wait(min(request.gives_up_at, self._text_timer), "room")

    def _deliver(self, segment: QueuedSegment, now: float) -> Action:
        """The next action for the front of the queue."""
        request, source = self.request, segment.source
        if isinstance(source, FlushPoint):
            self._scheduler.retire(request)
            return Flush(source.text_end)
        if segment.error:
            raise segment.error
        if not segment.is_sent and (wait := self._wait_for_audio(segment, now)):
            self._scheduler.give_back_slot(request)
            return wait

        if self.phase is Phase.BETWEEN_SEGMENTS:
            self.phase = Phase.IN_SEGMENT
            steps = segment.synthesis_input.steps
            alignment = None if request.voice.info.is_autoregressive else segment.alignment
            return Announce(source, alignment, len(segment.audio), steps)

        self._has_sounded = True
        if segment.is_sent:
            self.phase = Phase.BETWEEN_SEGMENTS
            return Retire(self._account(self._scheduler.retire(request)))
        most = self._chunk_samples
        if request.is_costly_to_encode:
            spare_s = request.buffered_s(now) - _ENCODE_NOW_S
            if request.params.is_batch or spare_s > 0:
                if not self._scheduler.take_slot(request):
                    is_shrinking = request.is_playing(now) and not request.params.is_batch
                    return self._wait(now + spare_s if is_shrinking else math.inf)
            else:
                most = int(request.sample_rate * _SHORTEST_CHUNK_S)
        samples = self._scheduler.read_audio(request, most, now)
        self._sent_s += len(samples) / request.sample_rate
        self._progressed_at = now
        return Speak(samples if source.volume == 1 else samples * source.volume, segment.timings)

    def _account(self, segment: QueuedSegment) -> SegmentTimings:
        """Cache a segment that has left the queue, and complete its timings."""
        self._submitter.remember(segment)
        timings = segment.timings
        timings.audio_s = segment.sent / self.request.sample_rate
        if segment.steps and segment.steps.reason:
            timings.steps = segment.synthesis_input.steps
            timings.steps_reason = segment.steps.reason.value
        return timings

    def _wait_for_audio(self, segment: QueuedSegment, now: float) -> Wait | None:
        """None if the segment has audio that `max_lead_ms` lets through."""
        request, has_audio = self.request, segment.made > segment.sent
        excess_s = request.buffered_s(now) - request.params.max_lead_s
        if excess_s > 0:
            is_draining = has_audio and not request.is_paused
            return self._wait_for_caller(now + excess_s if is_draining else math.inf, now)
        return None if has_audio else self._wait(math.inf)

    def _wait_for_text(self, until: float, now: float) -> Wait:
        quiet_since = max(self._text.last_text_at, self.request.underrun_at(now))
        if now >= (idle_at := quiet_since + self._limits.idle_s):
            raise self._limits.idle()
        return Wait(self._wait_for_caller(min(until, idle_at), now).until, "text")

    def _wait_for_caller(self, until: float, now: float) -> Wait:
        """Wait for text or playback, but not for ever: a paused listener holds memory."""
        stalls_at = max(self._progressed_at, self._text.last_text_at) + self._limits.stall_s
        if now >= stalls_at:
            raise self._limits.stalled()
        return self._wait(min(until, stalls_at))

    def _wait(self, until: float) -> Wait:
        return Wait(min(until, self._text_timer))


def _scheduling_params(config: TurnConfig, now: float) -> SchedulingParams:
    max_lead_s = max(config.max_lead_ms / 1000, _SHORTEST_LEAD_S)
    return SchedulingParams(
        owner=config.owner,
        is_batch=config.is_batch or config.unary_characters / config.speed > LONG_UNARY_CHARACTERS,
        is_unary=config.unary_characters > 0,
        max_wait_s=config.max_wait_ms / 1000,
        deadline=now + config.timeout_s,
        encoding=config.encoding,
        sample_rate=config.sample_rate,
        max_lead_s=max_lead_s if config.max_lead_ms else math.inf,
        start_delay_s=config.start_delay_ms / 1000,
        steps=config.steps,
        ordering=config.ordering,
    )
