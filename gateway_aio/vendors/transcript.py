"""`Transcript`: a turn's text as the client wrote it, and the time of each character and word.

Agent frameworks rebuild the conversation's history from the words that come back. So these are the
client's own, with their punctuation, where the service's words have none. Speech tags go to the
service, and do not come back.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from onset.v1 import tts_pb2 as pb

_TAG_NAMES = "break|emotion|emphasis|phoneme|prosody|say-as|speak|speed|spell|volume"
_LONGEST_TAG = 200
_TAG = re.compile(
    rf"</?(?P<name>{_TAG_NAMES})(?:[\s/][^<>]{{0,{_LONGEST_TAG}}})?>"
    rf"|<<[^<>\s]{{1,{_LONGEST_TAG}}}>>|\[laughter\]"
)
_UNFINISHED_TAG = re.compile(
    rf"(?:<<[^<>\s]*>?|</?[a-z-]{{0,8}}|<(?:{_TAG_NAMES})[\s/][^<>]*|\[[laughter]{{0,8}})\Z"
)
_HIDDEN = "\0"
"""Takes the place of a tag's characters, so that the service's offsets still hold."""
_CLOSERS = "\"')]*_\u00bb\u201d\u2019\u300d"
_NO_STOPS = ",#%&/@\\"
_FULL_WIDTH_STOPS = "\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f"
_WORD = re.compile(rf"[^\s{_FULL_WIDTH_STOPS}]+[{_FULL_WIDTH_STOPS}]*")
_SPACES = re.compile(rf"[\s{_HIDDEN}]*")


class Timed(NamedTuple):
    """A character or a word, and when it is heard."""

    text: str
    start_ms: int
    end_ms: int


class Transcript:
    """The text of one turn. It gives up each part as that is timed."""

    def __init__(self) -> None:
        self._untimed = ""
        """The text as the client wrote it, from the service's offset `_timed_to` on."""
        self._timed_to = 0
        self.timed_to_ms = 0
        self._segment = pb.Segment()
        self._held = ""
        self._last = " "

    def add(self, text: str, *, ends_word: bool = False, is_last: bool = False) -> str:
        """Takes the client's text, cut anywhere, and returns what to send to the service.

        What may be the start of a tag is held back, unless this text `is_last`.
        """
        text, self._held = self._held + text, ""
        if not is_last and (unfinished := _UNFINISHED_TAG.search(text, len(text) - _LONGEST_TAG)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        sent: list[str] = []
        position = 0
        for tag in _TAG.finditer(text):
            sent += self._append(text[position : tag.start()]), self._add_tag(tag)
            position = tag.end()
        sent.append(self._append(text[position:]))
        if ends_word and not self._held and not self._last.isspace():
            sent.append(self._append(" "))
        return "".join(sent)

    def is_phrase(self, text: str) -> bool:
        """Whether the next text, from a client that turned buffering off, can be spoken as it is.

        Frameworks send sentences, some with no space between them. Other clients send tokens, and
        a flush after one would cut a word or a number in two.
        """
        if text[-1:].isspace() and len(text.split(maxsplit=1)) > 1:
            return True
        words = text.rstrip().rstrip(_CLOSERS)
        if not words or words[-1] in _NO_STOPS or unicodedata.category(words[-1]) != "Po":
            return False
        return any(map(str.isalnum if self._last.isspace() else str.isalpha, words))

    def timed_by(self, event: pb.StreamSynthesizeResponse) -> list[Timed]:
        """The characters of a segment, at the event that tells where it ends. Otherwise none."""
        if event.HasField("segment"):
            self._segment.CopyFrom(event.segment)
        elif event.HasField("segment_end"):
            self._segment.end_ms = event.segment_end.end_ms
        else:
            return []
        return self.characters(self._segment) if self._segment.end_ms else []

    def characters(self, segment: pb.Segment) -> list[Timed]:
        """Times the text up to a segment's end. Each pause belongs to the space in it."""
        offset = self._timed_to
        spaces = _SPACES.match(self._untimed, max(segment.text_end - offset, 0))
        assert spaces
        text, self._untimed = self._untimed[: spaces.end()], self._untimed[spaces.end() :]
        timed: list[Timed] = []
        position, now_ms = 0, max(self.timed_to_ms, segment.start_ms)
        # Without word timing, the characters share the segment evenly.
        words: Sequence[pb.Word | pb.Segment] = segment.words or [segment]
        for word in words:
            start = max(word.text_start - offset, position)
            end = max(word.text_end - offset, start)
            start_ms = max(word.start_ms, now_ms)
            # Marks that open a segment, as quotes do, go with its first word.
            timed += _pause(text[position:start], now_ms if position else start_ms, start_ms)
            position, now_ms = end, max(word.end_ms, start_ms)
            timed += _spread(text[start:end], start_ms, now_ms)
        self._timed_to += len(text)
        self.timed_to_ms = max(segment.end_ms, now_ms)
        return timed + _pause(text[position:], now_ms, self.timed_to_ms)

    def remainder(self) -> list[Timed]:
        """Returns the silent text after a finished turn's last segment."""
        text, self._untimed = self._untimed, ""
        return _spread(text, self.timed_to_ms, self.timed_to_ms)

    def _add_tag(self, tag: re.Match[str]) -> str:
        if not tag["name"]:  # Phonemes or laughter: silent, but a word in the client's history.
            self._append(tag[0])
            return " " * len(tag[0])
        self._append((" " if tag["name"] == "break" else "").rjust(len(tag[0]), _HIDDEN))
        return tag[0]

    def _append(self, text: str) -> str:
        self._untimed += text
        self._last = text[-1:] or self._last
        return text


def words_of(characters: Sequence[Timed]) -> list[Timed]:
    text = "".join(character.text for character in characters)
    return [
        Timed(word[0], characters[word.start()].start_ms, characters[word.end() - 1].end_ms)
        for word in _WORD.finditer(text)
    ]


def _spread(text: str, start_ms: int, end_ms: int) -> list[Timed]:
    text = text.replace(_HIDDEN, "")
    step = (end_ms - start_ms) / max(len(text), 1)
    return [
        Timed(character, round(start_ms + index * step), round(start_ms + (index + 1) * step))
        for index, character in enumerate(text)
    ]


def _pause(text: str, start_ms: int, end_ms: int) -> list[Timed]:
    """Times what lies between two words. Punctuation takes no time, and stays with its word."""
    text = text.replace(_HIDDEN, "")
    space = next((index for index, each in enumerate(text) if each.isspace()), len(text))
    return [
        Timed(each, start_ms if index <= space else end_ms, start_ms if index < space else end_ms)
        for index, each in enumerate(text)
    ]
