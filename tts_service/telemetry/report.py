"""All that is recorded about one call: its spans, its part of the metrics, and its log line."""

import logging
import math
from collections.abc import Mapping

from opentelemetry import trace
from opentelemetry.util.types import AttributeValue

from onset.transport.reasons import SERVER_FAULTS, TurnOutcome
from tts_service.audio.types import Encoding
from tts_service.engines.protocol import VoiceInfo
from tts_service.telemetry import metrics
from tts_service.telemetry.spans import TurnSpans
from tts_service.telemetry.timings import SegmentTimings, now

log = logging.getLogger("onset.turns")

_MOST_CHUNK_EVENTS = 32
_MOST_TEXT_LOGGED = 1_000


class TurnReport:
    def __init__(self, method: str, metadata: Mapping[str, str], record_text: bool) -> None:
        self._spans = TurnSpans(method, metadata, record_text)
        self._arrived_at = now()
        self.has_started = False
        self.first_audio_s: float | None = None
        self.compute_s = 0.0
        self.key_name = ""
        self._method = method.rpartition("/")[2]
        self._record_text = record_text
        self._voice = ""
        self._is_awaited = False
        self._attributes: dict[str, AttributeValue] = {}
        self._segments = self._characters = self._gaps = 0
        self._audio_s = 0.0
        self._text = ""
        metrics.open_turns.add(1)

    @property
    def trace_id(self) -> str:
        """Empty unless the turn is being traced."""
        return self._callers_trace_id() if self._spans.rpc.is_recording() else ""

    def configured(
        self,
        voice: VoiceInfo,
        encoding: Encoding,
        sample_rate: int,
        *,
        is_batch: bool,
        asked_to_wait: bool,
    ) -> None:
        self._voice = voice.name
        # Turns that asked to wait would swamp the first-audio percentiles of those that did not.
        self._is_awaited = not (is_batch or asked_to_wait)
        self._attributes = {
            "onset.voice": voice.name,
            "onset.engine": voice.engine,
            "onset.device": voice.device,
            "onset.codec": encoding.value,
            "onset.sample_rate": sample_rate,
            "onset.priority": "batch" if is_batch else "interactive",
        }
        # So that a rate over gaps is zero, not absent, and sees the first one.
        metrics.gaps.add(0, {"voice": voice.name})

    def started(self) -> None:
        self.has_started = True
        self._spans.add_event("started", now())

    def add_wait(self, awaited: str, began_at: float) -> None:
        """Record a wait for "room" or "text" that has just ended. `server.recv` has the first."""
        if self.has_started or awaited != "text":
            self._spans.add_wait(awaited, began_at, now())

    def add_chunk(self, segment: SegmentTimings, sent_at: float, end_ms: int) -> None:
        if len(segment.chunks) < _MOST_CHUNK_EVENTS:
            segment.chunks.append((sent_at, end_ms))
        if self.first_audio_s is None:
            self.first_audio_s = sent_at - segment.queued_at
            self._spans.add_event("first_audio", sent_at)
            if self._is_awaited:
                metrics.first_audio.record(self.first_audio_s, {"voice": self._voice})

    def add_segment(self, segment: SegmentTimings) -> None:
        """Record a segment, whether it was sent whole or the turn ended first."""
        if not self._segments:
            self._spans.add_recv(self._arrived_at, segment.text.began_at)
        self._spans.add_segment(self._segments, segment, self._attributes)
        _measure(segment, {"voice": self._voice})
        self._segments += 1
        self._characters += len(segment.written)
        self._gaps += segment.synth.gaps
        self._audio_s += segment.audio_s
        self.compute_s += segment.synth.busy_s
        if self._record_text:
            self._text = f"{self._text} {segment.written}".lstrip()[:_MOST_TEXT_LOGGED]

    def close(
        self, outcome: TurnOutcome, status_code: str, reason: str = "", rule: str = ""
    ) -> None:
        """Record how the call ended. An error's message can quote the text, so it is left out."""
        metrics.open_turns.add(-1)
        refused_by = {"rule": rule} if rule else {}
        ending = {"outcome": outcome.value, "reason": reason, **refused_by}
        metrics.turns.add(1, {**ending, "voice": self._voice})
        if not self._segments:
            self._spans.add_recv(self._arrived_at, now())

        numbers: dict[str, AttributeValue] = {
            "outcome": outcome.value,
            **({"reason": reason} if reason else {}),
            **refused_by,
            "characters": self._characters,
            "audio_ms": round(1000 * self._audio_s),
            "compute_ms": round(1000 * self.compute_s, 1),
            "gaps": self._gaps,
        }
        if self.first_audio_s is not None:
            numbers["first_audio_ms"] = round(1000 * self.first_audio_s, 1)
        span = self._spans.rpc
        span.set_attributes({f"onset.{name}": value for name, value in numbers.items()})
        span.set_attributes({**self._attributes, "rpc.status_code": status_code})
        if outcome is TurnOutcome.FAILED or status_code in SERVER_FAULTS:
            span.set_attribute("error.type", status_code)
            span.set_status(trace.StatusCode.ERROR, reason)
        span.end()

        fields = {"rpc": self._method, "key": self.key_name, "voice": self._voice, **numbers}
        fields["trace_id"] = self._callers_trace_id()
        if self._record_text:
            fields["text"] = self._text
        log.info("turn", extra={"fields": fields})

    def _callers_trace_id(self) -> str:
        context = self._spans.rpc.get_span_context()
        return trace.format_trace_id(context.trace_id) if context.is_valid else ""


def _measure(segment: SegmentTimings, voice: Mapping[str, str]) -> None:
    synth = segment.synth
    metrics.audio.add(segment.audio_s, voice)
    metrics.cache_lookups.add(1, {**voice, "hit": segment.was_cached})
    if not synth.passes:
        return
    metrics.queue_wait.record(synth.began_at - segment.queued_at, voice)
    if synth.gaps:
        metrics.gaps.add(synth.gaps, voice)
    if synth.slack_s < math.inf:
        metrics.slack.record(max(synth.slack_s, 0.0), voice)
    if synth.made_s:
        metrics.real_time_factor.record(synth.busy_s / synth.made_s, voice)
    if segment.steps:
        metrics.steps.record(segment.steps, {**voice, "reason": segment.steps_reason})
