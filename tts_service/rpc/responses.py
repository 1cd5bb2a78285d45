"""Writes a turn's events, and the voices, as the contract's messages."""

from collections.abc import Iterable

from onset.transport.segments import ended_segments
from onset.v1 import tts_pb2 as pb
from tts_service.engines.protocol import VoiceInfo
from tts_service.pipeline.events import (
    Audio,
    Event,
    Finished,
    Flushed,
    Segment,
    SegmentEnd,
    Started,
)


def stream_response(event: Event) -> pb.StreamSynthesizeResponse:
    match event:
        case Audio(data, end_ms):
            return pb.StreamSynthesizeResponse(audio=pb.AudioChunk(data=data, end_ms=end_ms))
        case Started():
            return pb.StreamSynthesizeResponse(started=_turn_info(event))
        case Segment():
            return pb.StreamSynthesizeResponse(segment=segment_message(event))
        case SegmentEnd(index, end_ms):
            segment_end = pb.SegmentEnd(index=index, end_ms=end_ms)
            return pb.StreamSynthesizeResponse(segment_end=segment_end)
        case Flushed(text_end, audio_ms):
            flushed = pb.Flushed(text_end=text_end, audio_ms=audio_ms)
            return pb.StreamSynthesizeResponse(flushed=flushed)
        case Finished():
            return pb.StreamSynthesizeResponse(finished=_summary(event))


def unary_response(events: list[Event]) -> pb.SynthesizeResponse:
    """All of the response but its audio."""
    started, *middle, finished = events
    assert isinstance(started, Started)
    assert isinstance(finished, Finished)
    segments = ended_segments(map(stream_response, middle))
    return pb.SynthesizeResponse(
        info=_turn_info(started), segments=segments, summary=_summary(finished)
    )


def voices_response(voices: Iterable[VoiceInfo]) -> pb.ListVoicesResponse:
    return pb.ListVoicesResponse(
        voices=[
            pb.Voice(
                name=info.name,
                variants=info.variants,
                languages=info.languages,
                sample_rate_hz=info.sample_rate,
                engine=info.engine,
                has_word_timing=info.has_word_timing,
                takes_ipa=info.takes_ipa,
                max_steps=info.max_steps,
                has_phoneme_timing=info.has_phoneme_timing,
                sends_segment_end=info.is_autoregressive,
            )
            for info in voices
        ]
    )


def _turn_info(started: Started) -> pb.TurnInfo:
    return pb.TurnInfo(
        encoding=pb.AudioEncoding.Value(f"AUDIO_ENCODING_{started.encoding.name}"),
        sample_rate_hz=started.sample_rate,
        voice=started.voice,
        trace_id=started.trace_id,
    )


def segment_message(segment: Segment) -> pb.Segment:
    text_segment = segment.text_segment
    return pb.Segment(
        index=segment.index,
        text=text_segment.text,
        spoken_text=text_segment.spoken_text,
        text_start=text_segment.start,
        text_end=text_segment.end,
        start_ms=segment.start_ms,
        end_ms=segment.end_ms,
        steps=segment.steps,
        words=[
            pb.Word(
                text=timed.word.text,
                text_start=timed.word.start,
                text_end=timed.word.end,
                start_ms=timed.start_ms,
                end_ms=timed.end_ms,
                phonemes=[
                    pb.Phoneme(ipa=each.ipa, start_ms=each.start_ms, end_ms=each.end_ms)
                    for each in timed.phonemes
                ],
            )
            for timed in segment.words
        ],
    )


def _summary(finished: Finished) -> pb.TurnSummary:
    return pb.TurnSummary(
        audio_ms=finished.audio_ms,
        first_audio_ms=finished.first_audio_ms,
        compute_ms=finished.compute_ms,
    )
