"""Turns SSML into masked text, and the events that its elements stand for."""

from dataclasses import dataclass, field
from typing import TypeAlias

from tts_service.errors import Reason
from tts_service.text.characters import HIDDEN, REST, clean, clean_ipa, mask_controls
from tts_service.text.markup import ssml_values
from tts_service.text.markup.xml_stream import (
    CharacterData,
    EndTag,
    StartTag,
    XmlNode,
    XmlStream,
    bad_ssml,
)
from tts_service.text.normalize.protocol import Normalizer
from tts_service.text.tokens import Boundary, Prosody, Substitute, Token
from tts_service.text.types import Ending, TextLimits

SsmlEvent: TypeAlias = str | Token | Boundary | Prosody

_LONGEST_SPAN = 300
_NO_LINES = str.maketrans("\r\n", "  ")
_ENDINGS = {"s": Ending.SENTENCE, "p": Ending.PARAGRAPH}
_REQUIRED = {"sub": "alias", "phoneme": "ph", "say-as": "interpret-as"}
_INLINE = {"emphasis", "b", "i", "u", "em", "strong", "span"}
_SILENT = {"desc", "metadata"}


@dataclass(slots=True)
class _Span:
    """An element that is said as one word, and its masked text so far."""

    opening: StartTag
    depth: int
    parts: list[str] = field(default_factory=list)
    size: int = 0


class SsmlParser:
    """An incremental SSML parser. Bad input raises `TurnError`, with its cause and offset."""

    def __init__(self, normalizer: Normalizer, limits: TextLimits) -> None:
        self._normalizer = normalizer
        self._limits = limits
        self._xml = XmlStream(limits.ssml_depth)
        self._prosodies = [Prosody()]
        """A stack: the turn's own prosody, then one for each open element."""
        self._span: _Span | None = None
        self._masked_to = 0
        self._silence_ms = 0
        self._events: list[SsmlEvent] = []

    def feed(self, text: str) -> list[SsmlEvent]:
        return self._read(self._xml.feed(text))

    def end(self) -> list[SsmlEvent]:
        return self._read(self._xml.end())

    def _read(self, nodes: list[XmlNode]) -> list[SsmlEvent]:
        for node in nodes:
            match node:
                case CharacterData():
                    self._fill(node.start, HIDDEN)
                    text = mask_controls(node.text).translate(_NO_LINES)
                    self._emit(text.ljust(node.end - node.start, REST))
                case StartTag():
                    try:
                        self._open(node)
                    except ValueError as error:
                        raise bad_ssml(str(error), node.start) from None
                case EndTag():
                    self._close(node)
        events, self._events = self._events, []
        return events

    def _open(self, tag: StartTag) -> None:
        prosody = self._prosodies[-1]
        self._prosodies.append(prosody)
        self._fill(tag.start, HIDDEN)
        if tag.name == "break" and not self._span:
            self._add_break(tag)
        elif (tag.name in _REQUIRED or tag.name in _SILENT) and not self._span:
            _check_span(tag)
            self._span = _Span(tag, len(self._prosodies))
        self._fill(tag.end, HIDDEN if tag.name in _INLINE else " ")
        if self._span:
            return
        if tag.name in _ENDINGS:
            self._events.append(Boundary(_ENDINGS[tag.name], adds_stop=True))
        elif tag.name == "prosody":
            self._prosodies[-1] = _prosody(tag, prosody)
            self._events.append(self._prosodies[-1])

    def _close(self, tag: EndTag) -> None:
        if self._span and self._span.depth == len(self._prosodies):
            span, self._span = self._span, None
            self._events += self._span_events(span)
        self._prosodies.pop()
        self._fill(tag.end, HIDDEN if tag.name in _INLINE else " ")
        if self._span:
            return
        if tag.name in _ENDINGS:
            self._events.append(Boundary(_ENDINGS[tag.name], adds_stop=True))
        elif tag.name == "prosody":
            self._events.append(self._prosodies[-1])
        elif tag.name == "speak":
            self._events.append(Boundary(Ending.SENTENCE))

    def _add_break(self, tag: StartTag) -> None:
        strength = tag.attributes.get("strength", "medium")
        pause_ms = ssml_values.break_ms(tag.attributes.get("time"), strength)
        self._silence_ms += pause_ms
        each_s, all_s = self._limits.ssml_break_s, self._limits.ssml_silence_s
        if pause_ms > 1000 * each_s or self._silence_ms > 1000 * all_s:
            problem = f"a break lasts at most {each_s:g}s, and a turn's breaks {all_s:g}s in all"
            raise bad_ssml(problem, tag.start, Reason.OVER_LIMIT)
        self._events.append(Boundary(pause_ms=pause_ms, start=tag.start, end=tag.end))

    def _span_events(self, span: _Span) -> list[SsmlEvent]:
        tag, masked = span.opening, "".join(span.parts)
        blank = " " * len(masked)
        if tag.name in _SILENT:
            return [blank]
        written = clean(masked.replace(HIDDEN, "").replace(REST, ""))
        substitute = self._substitute(tag, written)
        if not substitute:
            return [masked]
        start = tag.start + len(masked) - len(masked.lstrip(" " + HIDDEN))
        end = tag.start + len(masked.rstrip(" " + HIDDEN))
        if not written:
            start, end = tag.start, tag.end
        core = written or substitute.text or "_"
        return [Token("", core, "", start, end, start, end, substitute, self._prosodies[-1]), blank]

    def _substitute(self, tag: StartTag, written: str) -> Substitute | None:
        value = tag.attributes[_REQUIRED[tag.name]]
        if tag.name == "sub":
            return Substitute.respelling(value)
        if tag.name == "phoneme":
            ipa = clean_ipa(value)
            return Substitute(written or ipa, ipa, is_spoken_form=True)
        if not written:
            return None
        spoken = self._normalizer.say_as(written, value, tag.attributes.get("format", ""))
        return Substitute(spoken, is_spoken_form=True) if spoken else None

    def _fill(self, end: int, filler: str) -> None:
        if end > self._masked_to:
            self._emit(filler * (end - self._masked_to))

    def _emit(self, masked: str) -> None:
        self._masked_to += len(masked)
        if not self._span:
            if self._events and isinstance(last := self._events[-1], str):
                self._events[-1] = last + masked
            else:
                self._events.append(masked)
            return
        self._span.parts.append(masked)
        self._span.size += len(masked.strip(" " + HIDDEN))
        tag = self._span.opening
        if self._span.size > _LONGEST_SPAN and tag.name not in _SILENT:
            problem = f"<{tag.name}> holds more than {_LONGEST_SPAN} characters"
            raise bad_ssml(problem, tag.start, Reason.OVER_LIMIT)


def _prosody(tag: StartTag, outer: Prosody) -> Prosody:
    rate, volume = tag.attributes.get("rate"), tag.attributes.get("volume")
    return Prosody(
        outer.rate if rate is None else ssml_values.rate(rate, outer.rate),
        outer.volume if volume is None else ssml_values.volume(volume, outer.volume),
    )


def _check_span(tag: StartTag) -> None:
    if not (attribute := _REQUIRED.get(tag.name)):
        return
    value = tag.attributes.get(attribute)
    if value is None or (tag.name == "phoneme" and not clean_ipa(value)):
        raise ValueError(f"<{tag.name}> needs a value for {attribute}")
    if len(value) > _LONGEST_SPAN:
        problem = f"{attribute} is longer than {_LONGEST_SPAN} characters"
        raise bad_ssml(problem, tag.start, Reason.OVER_LIMIT)
    if tag.name == "phoneme" and (alphabet := tag.attributes.get("alphabet", "ipa")) != "ipa":
        raise ValueError(f"phoneme alphabet {alphabet[:40]!r} is not ipa")
