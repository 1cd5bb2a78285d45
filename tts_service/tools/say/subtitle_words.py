"""A segment's words as a subtitle shows them: with their punctuation, and without markup."""

import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from onset import Segment

_TAG = re.compile(r"<[^>]*>")
# What opens and closes between two spoken words was silent: a link's target, a citation, an aside.
_SILENT = re.compile(r"<[^>]*>|\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}|【[^】]*】|~~.*?~~|!(?=\[\W*$)")
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN = "*_#[]\\"


@dataclass(frozen=True, slots=True)
class SubtitleWord:
    text: str
    """With a space in front, if it was written apart from the word before."""
    start_ms: int
    end_ms: int


def subtitle_words(segment: Segment, is_ssml: bool) -> Iterator[SubtitleWord]:
    return _timed(segment, is_ssml) if segment.words else _estimated(segment, is_ssml)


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


def _estimated(segment: Segment, is_ssml: bool) -> Iterator[SubtitleWord]:
    """Words with times in proportion to their length, for a voice without word timing."""
    # Twice, since a badge is an image inside a link.
    written = _LINK.sub(r"\1", _LINK.sub(r"\1", _plain(segment.text, is_ssml)))
    texts = [f" {text}" for text in written.split() if segment.spoken_text]
    edges = list(accumulate(map(len, texts), initial=0))
    span_ms = segment.end_ms - segment.start_ms
    times = [segment.start_ms + span_ms * edge // max(edges[-1], 1) for edge in edges]
    return map(SubtitleWord, texts, times, times[1:])


def _plain(text: str, is_ssml: bool) -> str:
    return _CONTROL.sub(" ", html.unescape(_TAG.sub("", text)) if is_ssml else text)


def _is_shown(character: str) -> bool:
    is_punctuation = unicodedata.category(character).startswith("P")
    return character.isspace() or (is_punctuation and character not in _MARKDOWN)
