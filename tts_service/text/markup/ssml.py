"""Turns SSML into masked text, and the events that its elements stand for."""

from dataclasses import dataclass, field
from typing import TypeAlias

from tts_service.errors import Reason
from tts_service.text.characters import HIDDEN, REST, clean, clean_ipa, mask_controls
from tts_service.text.markup import chat, ssml_values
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

LONGEST_SPAN = 300
BOUNDARIES = {
    "s": Boundary(Ending.SENTENCE, adds_stop=True),
    "p": Boundary(Ending.PARAGRAPH, adds_stop=True),
}
INLINE = {"emphasis", "b", "i", "u", "em", "strong", "span"}
SILENT = {"desc", "metadata"}

_NO_LINES = str.maketrans("\r\n", "  ")
_REQUIRED = {"sub": "alias", "phoneme": "ph", "say-as": "interpret-as"}
_SPANS = {*_REQUIRED, "spell", "w"}


@dataclass(slots=True)
class _Span:
    """An element that is silent or is said as one word, and its masked text so far."""

    opening: StartTag
    depth: int
    is_silent: bool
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
        self._is_azure = False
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
        self._is_azure |= is_azure(tag)
        is_silent = tag.name in SILENT or chat.opens_silence(chat.Marker.parse(f"<{tag.name}>"))
        if tag.name == "break" and not self._span:
            self._add_break(tag)
        elif (tag.name in _SPANS or is_silent) and not self._span:
            check_span(tag)
            _check_length(tag)
            self._span = _Span(tag, len(self._prosodies), is_silent)
        self._fill(tag.end, HIDDEN if tag.name in INLINE else " ")
        if self._span:
            return
        if tag.name in BOUNDARIES:
            self._events.append(BOUNDARIES[tag.name])
        elif tag.name == "prosody":
            self._prosodies[-1] = nested_prosody(tag, prosody, self._is_azure)
            self._events.append(self._prosodies[-1])

    def _close(self, tag: EndTag) -> None:
        if self._span and self._span.depth == len(self._prosodies):
            span, self._span = self._span, None
            self._events += self._span_events(span)
        self._prosodies.pop()
        self._fill(tag.end, HIDDEN if tag.name in INLINE else " ")
        if self._span:
            return
        if tag.name in BOUNDARIES:
            self._events.append(BOUNDARIES[tag.name])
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
        if span.is_silent:
            return []
        masked = "".join(span.parts)
        token = span_token(span.opening, masked, self._normalizer, self._prosodies[-1])
        return [token, " " * len(masked)] if token else [masked]

    def _fill(self, end: int, filler: str) -> None:
        if end > self._masked_to:
            self._emit(filler * (end - self._masked_to))

    def _emit(self, masked: str) -> None:
        self._masked_to += len(masked)
        if self._span and not self._span.is_silent:
            self._span.parts.append(masked)
            self._span.size += len(masked.strip(" " + HIDDEN))
            if self._span.size > LONGEST_SPAN:
                tag = self._span.opening
                problem = f"<{tag.name}> holds more than {LONGEST_SPAN} characters"
                raise bad_ssml(problem, tag.start, Reason.OVER_LIMIT)
            return
        masked = " " * len(masked) if self._span else masked
        if self._events and isinstance(last := self._events[-1], str):
            self._events[-1] = last + masked
        else:
            self._events.append(masked)


def is_azure(tag: StartTag) -> bool:
    """Whether the tag declares Azure's namespace."""
    return any(
        name.startswith("xmlns") and value.endswith("/mstts")
        for name, value in tag.attributes.items()
    )


def nested_prosody(tag: StartTag, outer: Prosody, is_azure: bool) -> Prosody:
    rate, volume = tag.attributes.get("rate"), tag.attributes.get("volume")
    return Prosody(
        outer.rate if rate is None else ssml_values.rate(rate, outer.rate, is_azure),
        outer.volume if volume is None else ssml_values.volume(volume, outer.volume, is_azure),
    )


def check_span(tag: StartTag) -> None:
    """Raise ValueError if an element that is said as one word lacks its attribute."""
    if not (attribute := _REQUIRED.get(tag.name)):
        return
    value = tag.attributes.get(attribute)
    if tag.name == "phoneme" and not _is_ipa(tag):
        return
    if value is None or (tag.name == "phoneme" and not clean_ipa(value)):
        raise ValueError(f"<{tag.name}> needs a value for {attribute}")


def span_token(
    tag: StartTag, masked: str, normalizer: Normalizer, prosody: Prosody
) -> Token | None:
    """The token for an element that is said as one word, or None to read its text as usual.

    `masked` runs from the start of the opening tag to the end of the content.
    """
    written = clean(masked.replace(HIDDEN, "").replace(REST, ""))
    substitute = _substitute(tag, written, normalizer)
    if not substitute:
        return None
    start = tag.start + len(masked) - len(masked.lstrip(" " + HIDDEN))
    end = tag.start + len(masked.rstrip(" " + HIDDEN))
    if not written:
        start, end = tag.start, tag.end
    core = written or substitute.text or "_"
    return Token("", core, "", start, end, start, end, substitute, prosody)


def _substitute(tag: StartTag, written: str, normalizer: Normalizer) -> Substitute | None:
    attributes = tag.attributes
    if tag.name == "sub":
        return Substitute.respelling(attributes["alias"])
    if tag.name == "phoneme":
        ipa = clean_ipa(attributes["ph"]) if _is_ipa(tag) else ""
        return Substitute(written or ipa, ipa, is_spoken_form=True) if ipa else None
    if not written:
        return None
    kind = "characters" if tag.name == "spell" else attributes.get("interpret-as")
    if kind in ("expletive", "bleep"):
        return Substitute("beep", is_spoken_form=True)
    role = attributes.get("role", "")
    if spoken := normalizer.say_as(written, kind or role, attributes.get("format", "")):
        return Substitute(spoken, is_spoken_form=True)
    return Substitute(written, role=role.rpartition(":")[2].upper()) if role else None


def _is_ipa(phoneme: StartTag) -> bool:
    return phoneme.attributes.get("alphabet", "ipa").lower() == "ipa"


def _check_length(tag: StartTag) -> None:
    attribute = _REQUIRED.get(tag.name, "")
    if len(tag.attributes.get(attribute, "")) > LONGEST_SPAN:
        problem = f"{attribute} is longer than {LONGEST_SPAN} characters"
        raise bad_ssml(problem, tag.start, Reason.OVER_LIMIT)
