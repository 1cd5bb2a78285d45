"""Twins: equal segments in flight, which share one job.

Each segment's `twins` is one list that they all hold, and a segment with no equal is alone in its
own. A pass runs for the most urgent of them, and each keeps a copy of the audio. The job is closed
when the last of them lets go.
"""

from collections.abc import Hashable

from tts_service.engines.protocol import AudioChunk
from tts_service.scheduler.deadlines import Candidate
from tts_service.scheduler.request import QueuedSegment


class Twins:
    """The segments in flight that a new one could join."""

    def __init__(self) -> None:
        self._by_key: dict[Hashable, list[QueuedSegment]] = {}

    def start_or_share(self, segment: QueuedSegment, key: Hashable) -> None:
        """Give a segment the job of those with its key, or a new one. None is never shared."""
        twins = self._by_key.get(key) or []
        if twins and not twins[0].error:
            segment.twins, segment.timings.was_cached = twins, True
            twins.append(segment)
            _catch_up(segment, twins[0])
        else:
            segment.twins = [segment]
            segment.start_job(segment.synthesis_input)
        if key is not None:
            segment.twin_key, self._by_key[key] = key, segment.twins

    def let_go(self, segment: QueuedSegment) -> None:
        """Close the job of a segment that has left its queue, unless a twin still needs it."""
        segment.close_job()
        twins, segment.twins = segment.twins, []
        if twins:
            twins.remove(segment)
            if not twins and self._by_key.get(segment.twin_key) is twins:
                del self._by_key[segment.twin_key]


def one_for_each_job(candidates: list[Candidate]) -> list[Candidate]:
    """Of twins, only the most urgent is a candidate."""
    twins = [candidate for candidate in candidates if len(candidate.segment.twins) > 1]
    if not twins:
        return candidates
    twins.sort(key=lambda each: (each.segment.request.params.is_batch, each.due), reverse=True)
    most_urgent = {id(candidate.segment.job): candidate for candidate in twins}
    return [c for c in candidates if most_urgent.get(id(c.segment.job), c) is c]


def _catch_up(segment: QueuedSegment, twin: QueuedSegment) -> None:
    """Share a twin's job, and take the audio that it has so far."""
    segment.synthesis_input, segment.steps = twin.synthesis_input, twin.steps
    segment.job, segment.upcoming, segment.running = twin.job, twin.upcoming, twin.running
    segment.has_begun, segment.cost = twin.has_begun, twin.cost
    if twin.alignment or twin.made:
        made = min(twin.made, twin.alignment.length) if twin.alignment else twin.made
        segment.receive(AudioChunk(twin.audio[:made], twin.alignment), twin.upcoming)
