"""Joins clauses into segments: a whole sentence, unless it is too long or is needed sooner."""

from collections import deque
from dataclasses import dataclass, field, replace

from tts_service.text.characters import weight
from tts_service.text.tokens import (
    LONGEST_SPOKEN,
    LONGEST_WRITTEN,
    AlignedWord,
    Boundary,
    is_full_stop,
    spoken_length,
    stronger,
)
from tts_service.text.types import Ending, FlushPoint, TextSegment


@dataclass(slots=True)
class _Run:
    """Consecutive words of one sentence and one prosody. It becomes one segment or more."""

    words: list[AlignedWord] = field(default_factory=list)
    closed_by: Boundary | None = None


class SegmentAssembler:
    """The queue of verbalized words and flush points that segments are taken from."""

    def __init__(self) -> None:
        self._queue: deque[_Run | FlushPoint] = deque()
        self._on_same_line = False

    @property
    def start(self) -> int | None:
        """Where the text of the next item starts, if there is one."""
        if not self._queue:
            return None
        first = self._queue[0]
        if isinstance(first, FlushPoint):
            return first.text_end
        return first.words[0].outer_start if first.words else (first.closed_by or Boundary()).start

    @property
    def is_closed(self) -> bool:
        """Whether the next segment has all its words."""
        first = self._queue[0] if self._queue else None
        return isinstance(first, _Run) and first.closed_by is not None

    @property
    def is_settled(self) -> bool:
        """Whether no more text can change the next item."""
        first = self._queue[0] if self._queue else _Run()
        if len(self._queue) > 1 or isinstance(first, FlushPoint):
            return True
        return _fitting(first.words) < len(first.words)

    def add(self, words: list[AlignedWord], ending: Ending) -> None:
        for aligned in words:
            run = self._last_run()
            if run and not run.closed_by and run.words[-1].prosody != aligned.prosody:
                run.closed_by = Boundary()
            if not run or run.closed_by:
                self._queue.append(run := _Run())
            run.words.append(aligned)
        self._on_same_line = True
        if is_full_stop(ending) and (run := self._last_run()):
            run.closed_by = run.closed_by or Boundary(ending)

    def extend(self, end: int) -> None:
        """Extend the last queued segment over a closing quote or an emoji that follows it."""
        if self._on_same_line and (run := self._last_run()) and run.words:
            run.words[-1] = replace(run.words[-1], outer_end=end)

    def close(self, boundary: Boundary) -> None:
        self._on_same_line = False
        run = self._last_run()
        before = (run.closed_by if run else None) or Boundary()
        if boundary.pause_ms is not None and (not run or before.pause_ms is not None):
            self._queue.append(_Run([], boundary))
        elif run:
            closer = before if boundary.pause_ms is None else boundary
            run.closed_by = replace(closer, ending=stronger(before.ending, boundary.ending))

    def flush(self, point: FlushPoint) -> None:
        self._queue.append(point)

    def take(self, text: str, offset: int, *, hurry: bool) -> TextSegment | FlushPoint | None:
        """The next item, if it is complete or `hurry` is set. `text` starts at `offset`."""
        if not self._queue:
            return None
        run = self._queue[0]
        if isinstance(run, FlushPoint):
            self._queue.popleft()
            return run
        count = _fitting(run.words)
        if count < len(run.words):
            count = _best_split(run.words[:count])
            words, run.words = run.words[:count], run.words[count:]
            return _segment(words, Boundary(), text, offset)
        if run.closed_by or hurry:
            self._queue.popleft()
            return _segment(run.words, run.closed_by or Boundary(), text, offset)
        return None

    def _last_run(self) -> _Run | None:
        last = self._queue[-1] if self._queue else None
        return last if isinstance(last, _Run) else None


def _fitting(words: list[AlignedWord]) -> int:
    """How many of the words one segment can hold."""
    written = spoken = -1
    for count, aligned in enumerate(words):
        written += weight(aligned.word.text) + 1
        spoken_word = aligned.word.spoken_word
        spoken += spoken_length(spoken_word.spoken) + len(spoken_word.punctuation) + 1
        if count and (written > LONGEST_WRITTEN or spoken > LONGEST_SPOKEN):
            return count
    return len(words)


def _best_split(words: list[AlignedWord]) -> int:
    def score(count: int) -> tuple[int, bool, int]:
        last = words[count - 1]
        return (
            last.ending.value if last.ending else 0,
            bool(last.word.spoken_word.punctuation),
            count,
        )

    return max(range(1, len(words) + 1), key=score)


def _segment(words: list[AlignedWord], closer: Boundary, text: str, offset: int) -> TextSegment:
    if not words:
        written = text[closer.start - offset : closer.end - offset]
        return TextSegment(written, closer.start, closer.end, (), closer.ending, closer.pause_ms)
    start, last = words[0].outer_start, words[-1]
    ending = last.ending or (Ending.CLAUSE if last.word.spoken_word.punctuation else Ending.NONE)
    return TextSegment(
        text=text[start - offset : last.outer_end - offset],
        start=start,
        end=last.outer_end,
        words=tuple(aligned.word for aligned in words),
        ending=stronger(ending, closer.ending),
        pause_ms=closer.pause_ms,
        rate=last.prosody.rate,
        volume=last.prosody.volume,
    )
