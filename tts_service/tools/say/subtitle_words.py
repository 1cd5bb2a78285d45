"""A segment's words as a subtitle shows them: with their punctuation, and without markup."""

import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from onset import Segment, Word
from tts_service.limits import Limits
from tts_service.text.types import TextFormat, TextSegment

_TAG = re.compile(r"<[^>]*>")
# What opens and closes between two spoken words was silent: a link's target, a citation, an aside.
_SILENT = re.compile(r"<[^>]*>|\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}|【[^】]*】|~~.*?~~|!(?=\[\W*$)")
_WORD = re.compile(r"\S+")
_SSML_WORD = re.compile(r"(?:<[^>]*>|[^\s<])+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN = "*_#[]\\"


@dataclass(frozen=True, slots=True)
class SubtitleWord:
    text: str
    """With a space in front, if it was written apart from the word before."""
    start_ms: int
    end_ms: int


def subtitle_words(segment: Segment, text_format: TextFormat) -> Iterator[SubtitleWord]:
    if not segment.words and segment.spoken_text:
        segment = _with_estimated_words(segment, text_format)
    return _timed(segment, text_format is TextFormat.SSML) if segment.words else iter(())


def _timed(segment: Segment, is_ssml: bool) -> Iterator[SubtitleWord]:
    def marks(start: int, end: int) -> str:
        between = segment.text[start - segment.text_start : end - segment.text_start]
        kept = _plain(_SILENT.sub("", between), is_ssml)
        return re.sub(r"\s+", " ", "".join(filter(_is_shown, kept)) or " " * bool(between))

    words = segment.words
    opening = " " + marks(segment.text_start, words[0].text_start).rpartition(" ")[2]
    next_starts = [*(word.text_start for word in words[1:]), segment.text_end]
    for word, next_start in zip(words, next_starts, strict=True):
        after = marks(word.text_end, next_start)
        # Marks that touch the next word, such as an opening quote, go with it.
        cut = after.rfind(" ") if " " in after and word is not words[-1] else len(after)
        text = " ".join(_plain(word.text, is_ssml).split())
        yield SubtitleWord(opening + text + after[:cut].rstrip(), word.start_ms, word.end_ms)
        opening = after[cut:]


def _with_estimated_words(segment: Segment, text_format: TextFormat) -> Segment:
    """For a voice without word timing: times in proportion to the words' lengths."""
    is_ssml = text_format is TextFormat.SSML
    spans = _spoken_spans(segment.text) if text_format is TextFormat.WRITTEN else []
    if not spans:
        # A segment of SSML is a fragment, which the front end would refuse.
        found = (_SSML_WORD if is_ssml else _WORD).finditer(segment.text)
        spans = [match.span() for match in found if _plain(match[0], is_ssml).strip()]
    lengths = (1 + len(_plain(segment.text[start:end], is_ssml)) for start, end in spans)
    edges = list(accumulate(lengths, initial=0))
    span_ms, offset = segment.end_ms - segment.start_ms, segment.text_start
    times = [segment.start_ms + span_ms * edge // max(edges[-1], 1) for edge in edges]
    words = (
        Word(segment.text[start:end], offset + start, offset + end, times[at], times[at + 1])
        for at, (start, end) in enumerate(spans)
    )
    return replace(segment, words=tuple(words))


def _spoken_spans(text: str) -> list[tuple[int, int]]:
    """Where the service finds words in written text. Markup is the same in every language."""
    from tts_service.text.frontend import TextFrontend  # Slow to import.

    limits = Limits().for_text()
    frontend = TextFrontend(TextFormat.WRITTEN, "en-US", (), limits, reads_any_script=True)
    frontend.write(text)
    frontend.end()
    read = (each for each in iter(frontend.read, None) if isinstance(each, TextSegment))
    return [(word.start, word.end) for each in read for word in each.words]


def _plain(text: str, is_ssml: bool) -> str:
    return _CONTROL.sub(" ", html.unescape(_TAG.sub("", text)) if is_ssml else text)


def _is_shown(character: str) -> bool:
    is_punctuation = unicodedata.category(character).startswith("P")
    return character.isspace() or (is_punctuation and character not in _MARKDOWN)
