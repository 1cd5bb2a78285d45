"""SRT and WebVTT from word timing. A cue is a sentence, or an even share of a long one."""

import html
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from onset import Segment
from tts_service.text.types import TextFormat
from tts_service.tools.say.subtitle_words import SubtitleWord, subtitle_words

LINE_CHARS = 42
CUE_MS = 7000
LONGEST_SENTENCE_WORDS = 200

_SENTENCE_END = re.compile(r"[.!?…。！？।؟][\"'”’」)\]*_]*$")
_CLAUSE_END = re.compile(r"[,;:—–、，][\"'”’)]*$")
# SRT has no escapes, yet players act on <b>, {\an8}, \N, &amp; and arrows. A joiner breaks each.
_SRT_MARKUP = re.compile(r"<(?=\S)|\{(?=\S)|\\(?=\w)|&(?=#?\w+;)|--(?=>)")


class Subtitles:
    """A subtitle writer. It holds one sentence at a time."""

    def __init__(self, file: BinaryIO, is_vtt: bool, text_format: TextFormat) -> None:
        self._file = file
        self._is_vtt = is_vtt
        self._text_format = text_format
        self._sentence: list[SubtitleWord] = []
        self._count = 0
        if is_vtt:
            file.write(b"WEBVTT\n\n")

    def add(self, segment: Segment, offset_ms: int) -> None:
        """Adds a segment of the turn that began at `offset_ms`."""
        words = [
            replace(word, start_ms=word.start_ms + offset_ms, end_ms=word.end_ms + offset_ms)
            for word in subtitle_words(segment, self._text_format)
        ]
        self._sentence += words
        is_cut_short = bool(words) and not _SENTENCE_END.search(segment.spoken_text)
        if not is_cut_short or len(self._sentence) > LONGEST_SENTENCE_WORDS:
            self.flush()

    def flush(self) -> None:
        for cue in _cues(self._sentence):
            self._count += 1
            times = f"{self._time(cue[0].start_ms)} --> {self._time(cue[-1].end_ms)}"
            lines = [self._escape(_text(line)) for line in _lines(cue)]
            self._file.write("\n".join([str(self._count), times, *lines, "\n"]).encode())
        self._sentence = []

    def _time(self, ms: int) -> str:
        clock = f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}"
        return f"{clock}{'.' if self._is_vtt else ','}{ms % 1000:03}"

    def _escape(self, text: str) -> str:
        if self._is_vtt:
            return html.escape(text, quote=False)
        return _SRT_MARKUP.sub("\\g<0>\N{WORD JOINER}", text)


def _cues(words: list[SubtitleWord]) -> Iterator[list[SubtitleWord]]:
    while words and not _fits(words):
        shares = max(len(_text(words)) / (2 * LINE_CHARS), _duration_ms(words) / CUE_MS)
        cuts = [n for n in range(1, len(words)) if _fits(words[:n])]
        cut = _best_cut(words, cuts, len(_text(words)) / max(math.ceil(shares), 2))
        yield words[:cut]
        words = words[cut:]
    if words:
        yield words


def _fits(words: list[SubtitleWord]) -> bool:
    if len(words) == 1:
        return True
    if _duration_ms(words) > CUE_MS or len(_text(words)) > 2 * LINE_CHARS + 1:
        return False
    return all(len(_text(line)) <= LINE_CHARS for line in _lines(words))


def _lines(words: list[SubtitleWord]) -> list[list[SubtitleWord]]:
    if len(_text(words)) <= LINE_CHARS or len(words) == 1:
        return [words]
    cuts = [
        n
        for n in range(1, len(words))
        if max(len(_text(words[:n])), len(_text(words[n:]))) <= LINE_CHARS
    ]
    cut = _best_cut(words, cuts or [1], len(_text(words)) / 2)
    return [words[:cut], words[cut:]]


def _best_cut(words: list[SubtitleWord], cuts: list[int], ideal_chars: float) -> int:
    """The cut nearest the ideal length, with a bonus for one at the end of a clause."""

    def cost(cut: int) -> float:
        bonus = ideal_chars / 2 if _CLAUSE_END.search(words[cut - 1].text) else 0
        return abs(len(_text(words[:cut])) - ideal_chars) - bonus

    return min(cuts, key=cost)


def _text(words: list[SubtitleWord]) -> str:
    return "".join(word.text for word in words).strip()


def _duration_ms(words: list[SubtitleWord]) -> int:
    return words[-1].end_ms - words[0].start_ms
