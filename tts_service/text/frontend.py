"""The text front end: turns a turn's text into segments as it arrives.

    stage:  SSML or masker -> scanner -> lexicon -> splitter -> verbalizer -> assembler
    gives:  masked text       tokens     tokens     clauses     words         segments

The language comes in through one `Normalizer`, which has the splitter's boundary rules, the
verbalizer's words and SSML's `say-as`.

Writing only queues the text. Reading moves it through the stages a slice at a time, until the
next segment is ready. A slice may hold many clauses if its words have long pronunciations, so
clauses wait in a backlog, and each step verbalizes only a few.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from tts_service.text.characters import mask_controls, mask_pictures
from tts_service.text.language import primary_subtag
from tts_service.text.lexicon import NO_PRONUNCIATIONS, Lexicon, PronunciationIndex
from tts_service.text.markup.chat import mask_headless_reasoning
from tts_service.text.markup.masker import Masker
from tts_service.text.markup.ssml import SsmlEvent, SsmlParser
from tts_service.text.normalize.generic import GenericNormalizer
from tts_service.text.normalize.registry import normalizer_for
from tts_service.text.romanize import has_latin
from tts_service.text.segment.assembler import SegmentAssembler
from tts_service.text.segment.scanner import Scanner
from tts_service.text.segment.splitter import Splitter
from tts_service.text.tokens import LONGEST_WRITTEN, AlignedWord, Boundary, Clause, Prosody, Token
from tts_service.text.types import (
    Ending,
    FlushPoint,
    Pronunciation,
    TextFormat,
    TextLimits,
    TextSegment,
)
from tts_service.text.verbalizer import verbalize

_BLOCK = 2048
"""The most characters that one step of `prepare` gives the SSML parser."""
_SLICE = 96
"""The most characters that one step of `prepare` takes through the other stages."""


class _Signal(Enum):
    RELEASE = auto()
    END = auto()


class TextFrontend:
    """Takes one turn's text in any pieces, and gives it back as segments to speak.

    Bad SSML raises `TurnError` from the call that brings it or, after a long write, from the next
    `prepare` or `read`: always before any of that write is spoken.
    """

    def __init__(
        self,
        text_format: TextFormat,
        language: str,
        pronunciations: Sequence[Pronunciation],
        limits: TextLimits,
        *,
        reads_any_script: bool = False,
        operator_pronunciations: PronunciationIndex = NO_PRONUNCIATIONS,
    ) -> None:
        normalizer = normalizer_for(language)
        self._rewrites = text_format is not TextFormat.VERBATIM
        self._ssml = SsmlParser(normalizer, limits) if text_format is TextFormat.SSML else None
        self._masker = Masker(normalizer, limits) if text_format is TextFormat.WRITTEN else None
        self._scanner = Scanner(markdown=self._rewrites)
        self._lexicon = Lexicon(pronunciations, operator_pronunciations, language)
        self._splitter = Splitter(normalizer.boundary_rules)
        # Verbatim text is split by its language's rules, but its words are left as written.
        self._normalizer = normalizer if self._rewrites else GenericNormalizer(language)
        is_english = self._rewrites and primary_subtag(language) == "en"
        self._reads_only_latin = is_english and not reads_any_script
        self._opened_in_latin: bool | None = None
        self._assembler = SegmentAssembler()
        self._unparsed: deque[str | FlushPoint | _Signal] = deque()
        self._inbox: deque[SsmlEvent | FlushPoint | _Signal] = deque()
        self._backlog: deque[Clause | Token | Boundary | FlushPoint] = deque()
        """What waits for the assembler. Between steps, it is empty or starts with a clause."""
        self._text = ""
        self._offset = 0
        """Where `_text` starts in the turn's text. All before it has been read."""

    @property
    def unread(self) -> int:
        """The number of code points written but not yet returned in a segment or found silent."""
        return len(self._text)

    def write(self, text: str) -> None:
        is_first = not (self._offset or self._text)
        self._text += text
        if is_first and self._masker:
            text = mask_headless_reasoning(text)
        self._submit(*_slices(text, _BLOCK))

    def flush(self) -> None:
        """End the current word and release all text so far, followed by a `FlushPoint`."""
        self._submit(FlushPoint(self._offset + len(self._text)))

    def release(self) -> None:
        """Release the held text, except a word or number that may be unfinished."""
        self._submit(_Signal.RELEASE)

    def end(self) -> None:
        self._submit(_Signal.END)

    def prepare(self) -> bool:
        """Do one bounded step of the next `read`, and return whether there was any to do.

        Long SSML or a long silent stretch takes many steps, and other turns can run between them.
        """
        if self._unparsed:
            self._parse(self._unparsed.popleft())
        elif (self._backlog or self._inbox) and not self._is_ready():
            if not self._backlog:
                self._advance(self._inbox.popleft())
            self._assemble()
        else:
            return False
        return True

    def read(self, *, hurry: bool = False) -> TextSegment | FlushPoint | None:
        """The next item, or None until there is more input.

        With `hurry`, a clause is enough if its sentence is not yet complete.
        """
        while self.prepare():
            pass
        if hurry and not (self._backlog or self._inbox):
            self._route(self._scanner.take_exclamation())
            self._assemble()
        item = self._assembler.take(self._text, self._offset, hurry=hurry)
        self._forget_read_text()
        return item

    def _submit(self, *items: str | FlushPoint | _Signal) -> None:
        self._unparsed += items
        if len(self._unparsed) == 1:
            self._parse(self._unparsed.popleft())

    def _parse(self, item: str | FlushPoint | _Signal) -> None:
        events: list[SsmlEvent | FlushPoint | _Signal] = [item]
        if self._ssml and isinstance(item, str):
            events = [*self._ssml.feed(item)]
        elif self._ssml and item is _Signal.END:
            events = [*self._ssml.end(), item]
        for event in events:
            self._inbox += _slices(event, _SLICE) if isinstance(event, str) else [event]

    def _is_ready(self) -> bool:
        # Until a word follows, a blank line or a break may still change a sentence's pause.
        return self._assembler.is_settled or (
            self._assembler.is_closed and bool(self._backlog or self._splitter.held)
        )

    def _advance(self, event: SsmlEvent | FlushPoint | _Signal) -> None:
        match event:
            case str() if self._masker:
                self._scan(self._masker.feed(event))
            case str():
                self._scan([event if self._ssml else mask_controls(event)])
            case FlushPoint():
                self._settle()
                self._route([Boundary()])
                self._backlog.append(event)
            case _Signal.END:
                self._settle()
                self._route([Boundary(Ending.SENTENCE, adds_stop=self._scanner.is_in_block)])
            case _Signal.RELEASE:
                self._release()
            case _:
                self._scan([event])

    def _scan(self, events: Iterable[SsmlEvent]) -> None:
        for event in events:
            if isinstance(event, str):
                self._route(self._scanner.scan(mask_pictures(event) if self._rewrites else event))
                continue
            self._route(self._scanner.scan("", final=True))
            if isinstance(event, Prosody):
                self._scanner.prosody = event
            else:
                self._route([event])

    def _settle(self) -> None:
        """Decide any unfinished markup, and end the current word."""
        if self._masker:
            self._scan(self._masker.feed("", final=True))
        self._route(self._scanner.scan("", final=True))

    def _release(self) -> None:
        if self._scanner.holds_finished_word:
            self._route(self._scanner.scan("", final=True))
        mid_word = bool(self._scanner.held)
        if not mid_word:
            self._split(self._lexicon.drain())
        self._backlog += [*self._splitter.release(mid_word=mid_word), Boundary()]

    def _route(self, found: Iterable[Token | Boundary]) -> None:
        for item in found:
            if isinstance(item, Token):
                self._split(self._lexicon.add(item))
            else:
                self._split(self._lexicon.drain())
                self._backlog += [*self._splitter.close(item), item]

    def _split(self, tokens: Iterable[Token]) -> None:
        for token in tokens:
            is_stray_mark = not (token.core or self._splitter.held)
            self._backlog += [token] if is_stray_mark else self._splitter.add(token)

    def _assemble(self) -> None:
        """Move the backlog to the assembler, until about one long clause has been verbalized."""
        budget = LONGEST_WRITTEN
        while self._backlog and (budget > 0 or not isinstance(self._backlog[0], Clause)):
            match item := self._backlog.popleft():
                case Clause():
                    budget -= sum(token.weight for token in item.context + item.tokens)
                    self._assembler.add(self._verbalize(item), item.ending)
                case Token():
                    self._assembler.extend(item.outer_end)
                case Boundary():
                    self._assembler.close(item)
                case FlushPoint():
                    self._assembler.flush(item)

    def _verbalize(self, clause: Clause) -> list[AlignedWord]:
        # A voice of unknown language counts as English, so a turn in one other script is kept.
        is_mixed = any(has_latin(token.core) for token in clause.context + clause.tokens)
        if self._opened_in_latin is None:
            self._opened_in_latin = is_mixed
        in_latin = self._reads_only_latin and (self._opened_in_latin or is_mixed)
        return verbalize(clause, self._normalizer, self._text, self._offset, in_latin)

    def _forget_read_text(self) -> None:
        held: Sequence[Token] = self._splitter.held or self._lexicon.held
        if self._backlog and isinstance(clause := self._backlog[0], Clause):
            held = clause.tokens
        start = held[0].outer_start if held else self._scanner.offset
        if (queued := self._assembler.start) is not None:
            start = min(start, queued)
        self._text, self._offset = self._text[start - self._offset :], start


def _slices(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(0, len(text), size)]
