"""Segments with their ends, which some voices send only after the audio."""

from collections.abc import Iterable

from onset.v1 import tts_pb2 as pb


def ended_segments(events: Iterable[pb.StreamSynthesizeResponse]) -> list[pb.Segment]:
    """The segments among a turn's events, as `Synthesize` gives them."""
    segments: list[pb.Segment] = []
    for event in events:
        if event.HasField("segment"):
            segments.append(event.segment)
        elif event.HasField("segment_end"):
            segments[-1].end_ms = event.segment_end.end_ms
    return segments
