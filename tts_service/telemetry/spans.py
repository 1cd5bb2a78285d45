"""A turn's spans.

All but the RPC's own are written once their segment is over, with the times that its stages
recorded. So tracing costs the first sound nothing, and no context has to cross into a slot.
"""

import math
import time
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from opentelemetry import propagate, trace
from opentelemetry.util.types import AttributeValue

from tts_service.telemetry.timings import SegmentTimings, Stage, now

Attributes: TypeAlias = Mapping[str, AttributeValue]

MOST_SEGMENTS_TRACED = 200

_tracer = trace.get_tracer("onset")


class TurnSpans:
    def __init__(self, method: str, metadata: Mapping[str, str], record_text: bool) -> None:
        self._record_text = record_text
        self._waits = 0
        self._epoch_offset_ns = time.time_ns() - round(now() * 1e9)
        self.rpc = _tracer.start_span(
            method,
            propagate.extract(metadata),
            trace.SpanKind.SERVER,
            {"rpc.system.name": "grpc", "rpc.method": method},
        )
        self._under_rpc = trace.set_span_in_context(self.rpc)

    def add_event(self, name: str, at: float) -> None:
        self.rpc.add_event(name, timestamp=self._ns(at))

    def add_recv(self, began_at: float, ended_at: float) -> None:
        self._add("server.recv", began_at, ended_at, {})

    def add_wait(self, awaited: str, began_at: float, ended_at: float) -> None:
        if self.rpc.is_recording() and self._waits < MOST_SEGMENTS_TRACED:
            self._waits += 1
            self._add(f"server.wait_for_{awaited}", began_at, ended_at, {})

    def add_segment(self, index: int, segment: SegmentTimings, turn: Attributes) -> None:
        if not self.rpc.is_recording() or index >= MOST_SEGMENTS_TRACED:
            return
        which = {"onset.segment": index}
        text: dict[str, AttributeValue] = {"onset.characters": len(segment.written)}
        if self._record_text:
            text["onset.text"] = segment.written
        self._add_stage("server.text", segment.text, which | text)

        synth = segment.synth
        if segment.was_cached or (segment.audio_s and not synth.passes):
            synth.add(segment.queued_at, segment.queued_at)
        self._add("server.queue", segment.queued_at, min(synth.began_at, now()), which)
        voice = {key: turn[key] for key in ("onset.voice", "onset.engine", "onset.device")}
        self._add_stage("server.synth", synth, {**which, **voice, **_synth_attributes(segment)})

        codec = {key: turn[key] for key in ("onset.codec", "onset.sample_rate")}
        self._add_stage("server.encode", segment.encode, {**which, **codec})
        self._add_stage("server.send", segment.send, which, segment.chunks)

    def _add_stage(
        self,
        name: str,
        stage: Stage,
        attributes: Attributes,
        chunks: Iterable[tuple[float, int]] = (),
    ) -> None:
        if stage.has_begun:
            attributes = {**attributes, "onset.busy_ms": _ms(stage.busy_s)}
            if stage.cpu_s is not None:
                attributes["onset.cpu_ms"] = _ms(stage.cpu_s)
            self._add(name, stage.began_at, stage.ended_at, attributes, chunks)

    def _add(
        self,
        name: str,
        began_at: float,
        ended_at: float,
        attributes: Attributes,
        chunks: Iterable[tuple[float, int]] = (),
    ) -> None:
        span = _tracer.start_span(
            name, self._under_rpc, attributes=attributes, start_time=self._ns(began_at)
        )
        for sent_at, end_ms in chunks:
            span.add_event("chunk", {"onset.end_ms": end_ms}, self._ns(sent_at))
        span.end(self._ns(ended_at))

    def _ns(self, moment: float) -> int:
        return round(moment * 1e9) + self._epoch_offset_ns


def _synth_attributes(segment: SegmentTimings) -> Attributes:
    synth = segment.synth
    attributes: dict[str, AttributeValue] = {
        "onset.cache_hit": segment.was_cached,
        "onset.audio_ms": round(1000 * segment.audio_s),
    }
    if synth.passes:
        attributes["onset.slot"] = synth.slot
        attributes["onset.passes"] = synth.passes
        attributes["onset.batch_size"] = synth.largest_batch
    if synth.slack_s < math.inf:
        attributes["onset.slack_ms"] = _ms(synth.slack_s)
    if segment.steps:
        attributes["onset.steps"] = segment.steps
        attributes["onset.steps_reason"] = segment.steps_reason
    return attributes


def _ms(seconds: float) -> float:
    return round(1000 * seconds, 2)
