"""A turn's text as it arrives, and the timers that release it. Pure: the time is passed in."""

import math
from collections import deque

from tts_service.errors import Reason, TurnError
from tts_service.limits import Limits, check_limit
from tts_service.pipeline.config import TurnConfig
from tts_service.text.frontend import TextFrontend
from tts_service.text.segment.clauses import clauses_of
from tts_service.text.types import Ending, FlushPoint, TextSegment

HURRY_S = 0.6
"""With less than this left to hear, a listener gets a clause rather than wait for its sentence."""
_SLICES_AT_ONCE = 6
_BLOCK_CHARACTERS = 24
_BLOCK_GRACE_S = 0.01
"""A block of text, unlike a token, often has its end right behind it, and is better said whole."""
_A_MOMENT_OF_SILENCE = TextSegment("", 0, 0, (), Ending.NONE, pause_ms=200)


class TextBuffer:
    """Holds text until it makes a segment, or until the listener can wait no longer."""

    def __init__(
        self,
        config: TurnConfig,
        limits: Limits,
        by_clause: bool,
        now: float,
        *,
        reads_any_script: bool = False,
    ) -> None:
        self.has_ended = False
        self.is_drained = False
        """The text has ended, and all of it has been read."""
        self.is_preparing = False
        """The last `read` stopped short, to let other turns run."""
        self.first_text_at = math.inf
        """Blanks do not count: some clients send one just to open a stream."""
        self.last_text_at = now
        # A voice that speaks any language, asked for none, is taken to be reading English.
        language = config.language or "en-US"
        self._frontend = TextFrontend(
            config.text_format,
            language,
            config.pronunciations,
            limits.for_text(),
            reads_any_script=reads_any_script,
            operator_pronunciations=config.operator_pronunciations,
        )
        self._most = limits.turn_characters
        self._by_clause = by_clause
        self._clauses: deque[TextSegment] = deque()
        self._idle_flush_s = config.idle_flush_ms / 1000 or math.inf
        self._release_at = math.inf
        self._hurry_from = now
        self._characters = self._flushes = 0
        self._has_spoken = False

    @property
    def unread(self) -> int:
        return self._frontend.unread + sum(len(clause.text) for clause in self._clauses)

    def write(self, text: str, now: float) -> None:
        if self.has_ended:
            raise TurnError(Reason.BAD_FIELD, "text came after end; open a new call for more text")
        self._characters += len(text)
        check_limit(self._characters, self._most, "characters in one turn")
        self._frontend.write(text)
        if text.strip():
            self.first_text_at = min(self.first_text_at, now)
        self.last_text_at = now
        self._release_at = now + self._idle_flush_s
        self._hurry_from = now + (_BLOCK_GRACE_S if len(text) > _BLOCK_CHARACTERS else 0.0)

    def flush(self, now: float) -> None:
        if self.has_ended:
            raise TurnError(
                Reason.BAD_FIELD, "flush came after end, which already releases all text"
            )
        self._flushes += 1
        check_limit(self._flushes, self._most, "flushes in one turn")
        self._frontend.flush()
        self.last_text_at = now

    def end(self) -> None:
        if not self.has_ended:
            self.has_ended = True
            self._frontend.end()

    def read(self, now: float, ahead_s: float) -> TextSegment | FlushPoint | None:
        """The next segment or flush point, given how much audio the listener has ahead."""
        if self._clauses:
            return self._clauses.popleft()
        if now >= self._release_at and not self.has_ended:
            self._release_at = math.inf
            self._frontend.release()
        self.is_preparing = all(self._frontend.prepare() for _ in range(_SLICES_AT_ONCE))
        if self.is_preparing:
            return None
        item = self._frontend.read(hurry=ahead_s <= HURRY_S and now >= self._hurry_from)
        if self._by_clause and isinstance(item, TextSegment):
            item, *rest = clauses_of(item)
            self._clauses.extend(rest)
        if item is None and self.has_ended:
            if self._characters and not self._has_spoken:
                item = _A_MOMENT_OF_SILENCE
            else:
                self.is_drained = True
        self._has_spoken |= isinstance(item, TextSegment)
        return item

    def next_timer(self, now: float, ahead_s: float) -> float:
        """When `read` may have something although no more text has come."""
        if self.is_preparing:
            return now
        if self.has_ended or not self.unread:
            return math.inf
        hurry_at = max(now + ahead_s - HURRY_S, self._hurry_from)
        return min(self._release_at, hurry_at if hurry_at > now else math.inf)
