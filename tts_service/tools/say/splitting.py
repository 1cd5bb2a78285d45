"""Splits text that is too long for one turn, at the strongest boundary available."""

import re
from collections.abc import Iterator

from tts_service.limits import Limits
from tts_service.text.tokens import is_full_stop
from tts_service.text.types import TextFormat, TextSegment

_PARAGRAPH_END = re.compile(r"\n\s*\n")
_LINE_END = re.compile(r"\n")
_WORD_END = re.compile(r"\s")
_SENTENCE_SEARCH_CHARS = 1_000


def split_turns(text: str, limit: int) -> Iterator[str]:
    """The text in pieces of up to `limit` characters, leaving out any that are blank."""
    start = 0
    while start < len(text):
        turn = text[start : start + limit]
        if start + limit < len(text):
            turn = turn[: last_cut(turn)]
        if turn.strip():
            yield turn
        start += len(turn)


def last_cut(text: str) -> int:
    """The last paragraph end in the text's second half, or else line, sentence or word end."""
    if text.count("```") % 2 and (fence := text.rfind("```")) > 0:
        return fence  # The next turn would not know that it began inside code.
    return (
        _last_match(_PARAGRAPH_END, text)
        or _last_match(_LINE_END, text)
        or _last_sentence_end(text)
        or _last_match(_WORD_END, text)
        or len(text)
    )


def _last_match(boundary: re.Pattern[str], text: str) -> int:
    return max((match.end() for match in boundary.finditer(text, len(text) // 2)), default=0)


def _last_sentence_end(text: str) -> int:
    """Asks the service's own front end, so that the cut falls where it would pause anyway."""
    from tts_service.text.frontend import TextFrontend  # Slow to import, and seldom needed.

    start = max(len(text) // 2, len(text) - _SENTENCE_SEARCH_CHARS)
    frontend = TextFrontend(TextFormat.VERBATIM, "en", (), Limits().for_text())
    frontend.write(text[start:])
    cut = 0
    while isinstance(segment := frontend.read(), TextSegment):
        if is_full_stop(segment.ending):
            cut = start + segment.end
    return cut
