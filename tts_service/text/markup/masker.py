"""Masks the markup in plain text as it arrives.

At each character that could start a construct, the constructs are tried in order. The first that
matches is replaced with placeholders of the same length. If the text ends partway through one, the
masker holds it and waits, so the result does not depend on how the text was cut.
"""

import regex

from tts_service.text.characters import HIDDEN, mask_controls
from tts_service.text.markup import chat, citations, directions, markdown, tags
from tts_service.text.markup.constructs import Block, Mask, Pause, Place, Tag, Verdict, ending
from tts_service.text.markup.ssml import SsmlEvent
from tts_service.text.normalize.protocol import Normalizer
from tts_service.text.types import TextLimits

_CONSTRUCTS = [
    *markdown.LINE_CONSTRUCTS,
    *chat.CONSTRUCTS,
    *citations.CONSTRUCTS,
    *directions.CONSTRUCTS,
    *tags.CONSTRUCTS,
    *markdown.INLINE_CONSTRUCTS,
]
_BY_FIRST = {
    first: [construct for construct in _CONSTRUCTS if first in construct.first]
    for first in {first for construct in _CONSTRUCTS for first in construct.first}
}
_CONTROLS = "\x1b\ue200\ue201\ue202"
"""The control characters that constructs are made of. The others are masked first."""
_CONTROL = regex.compile(f"([{_CONTROLS}])")
_SIGNS = regex.escape("".join(first for first in _BY_FIRST if not first.isalpha()))
_CANDIDATE = regex.compile(f"[{_SIGNS}{_CONTROLS}]")
_GAP = regex.compile(r"[ \r\n]{2,}|\r")
_CONTEXT = 64
_NO_LINES = str.maketrans("\r\n", "  ")

_is_in_code = ending(r"""(?<![^\s(*"\[])`(?![\s.,;:)])[^`\n]*""")


class Masker:
    """An incremental masker. It holds back only text that may be the start of a construct."""

    def __init__(self, normalizer: Normalizer, limits: TextLimits) -> None:
        self._tags = tags.TagReader(normalizer, limits)
        self._held = ""
        self._offset = 0
        """Where the held text starts in the turn's text."""
        self._before = "\n"
        self._block: Block | None = None
        self._in_fence = False
        self._events: list[SsmlEvent] = []

    def feed(self, more: str, *, final: bool = False) -> list[SsmlEvent]:
        """Return the next masked text and its events. `final` settles what is undecided."""
        runs = _CONTROL.split(more)
        runs[::2] = map(mask_controls, runs[::2])
        text = self._held + "".join(runs)
        # A last line feed decides every construct that can be decided.
        padded = text + "\n" * final
        start = self._offset
        while (position := self._offset - start) < len(text):
            if self._block:
                self._skip(self._block, text[position:])
            elif (end := self._plain_until(text, position)) > position:
                self._emit_plain(text[position:end])
            elif not self._read_construct(padded, position, len(text)):
                break
        self._held = text[self._offset - start :]
        events, self._events = self._events, []
        return events

    def _plain_until(self, text: str, position: int) -> int:
        if self._before == "\n":
            # A letter starts a construct only at the start of the turn.
            position = len(text) - len(text[position:].lstrip(" \r\n"))
            if text[position : position + 1] in _BY_FIRST:
                return position
        candidate = _CANDIDATE.search(text, position)
        return candidate.start() if candidate else len(text)

    def _read_construct(self, text: str, position: int, end: int) -> bool:
        """Mask the construct or lone character at `position`, or return False to wait for more."""
        first, place = text[position], Place(self._offset, self._before, self._in_fence)
        is_literal = first in "<[({*_~" and "`" in self._before and _is_in_code(self._before)
        for construct in () if is_literal else _BY_FIRST.get(first, ()):
            if not construct.may_follow(self._before):
                continue
            # Matching a copy keeps lookbehinds from seeing text that may have come in another call.
            match = construct.pattern.match(text[position:], partial=end == len(text))
            if not match or position + match.end() > end:
                continue
            mask = Verdict.UNDECIDED if match.partial else construct.read(match, place)
            if isinstance(mask, Tag | Pause):
                mask = self._tags.read(mask, match, place)
            if mask is Verdict.UNDECIDED:
                return False
            if isinstance(mask, Mask):
                self._events += [mask.event] if mask.event else []
                self._emit(mask.text.ljust(len(match[0])))
                self._block = mask.block
                self._in_fence ^= mask.is_fence
                return True
        self._emit_plain(mask_controls(first))
        return True

    def _skip(self, block: Block, text: str) -> None:
        end = block.find_end(text)
        if end is not None:
            self._block = None
        self._emit(" " * (len(text) if end is None else end))

    def _emit_plain(self, text: str) -> None:
        self._emit(text.translate(_NO_LINES) if self._tags.in_ssml else text)

    def _emit(self, masked: str) -> None:
        self._offset += len(masked)
        added = _GAP.sub(_one_gap, self._before[-1] + masked.replace(HIDDEN, ""))
        self._before = (self._before[:-1] + added)[-_CONTEXT:]
        if self._events and isinstance(last := self._events[-1], str):
            self._events[-1] = last + masked
        else:
            self._events.append(masked)


def _one_gap(gap: regex.Match[str]) -> str:
    return "\n" if gap[0].strip(" ") else " "
