"""Tags in plain text: HTML, SSML between `<speak>` and `</speak>`, and those that models make up.

Plain text is never refused. A bad value falls back to its default, and a long break is shortened.
"""

import html
from collections import deque
from contextlib import suppress

import regex

from tts_service.text.characters import HIDDEN, REST, mask_controls
from tts_service.text.markup import chat, ssml, ssml_values
from tts_service.text.markup.constructs import (
    Construct,
    Delimited,
    Mask,
    Match,
    Pause,
    Place,
    Tag,
    ending,
)
from tts_service.text.markup.xml_stream import StartTag
from tts_service.text.normalize.protocol import Normalizer
from tts_service.text.tokens import Boundary, Prosody
from tts_service.text.types import Ending, TextLimits
from tts_service.text.wordlists import words

_BLOCKS = words(
    "br p div li ul ol h1 h2 h3 h4 h5 h6 hr tr table thead tbody blockquote pre details summary"
)
_INLINE = words("a b i u s em strong span code kbd mark small ins font abbr cite q center")
_SILENT = words("del strike ref citation citations footnote source_id render")
_CALLS = words("function tool")
"""Elements that are a tool call if they have a value or attributes: `<function=get_time>`."""
_KEYS = words("Enter Return Tab Esc Escape Space Shift Ctrl Alt Delete Backspace")

_NAME = r"[a-z_][\w:-]{0,50}+"
_VALUE = r"""(?:"[^"<]{0,500}+"|'[^'<]{0,500}+'|(?:[^\s<>"'/]|(?<=\\)"|/(?=[^>])){1,200}+)"""
# Words without a value are no attributes: "a<b and c>d", "<your name>".
_FLAG = r"open|controls|autoplay|loop|muted|checked|disabled|selected|required|hidden"
_ATTRIBUTES = rf"(?:\s{{1,40}}+(?:{_NAME}\ ?=\ ?{_VALUE}|{_FLAG})){{0,12}}\s{{0,40}}+"
_TAG = rf"<(?P<closing>/)?(?P<name>{_NAME})(?P<rest>(?:={_VALUE})?{_ATTRIBUTES})(?P<empty>/)?>"
_ENDLESS_TAG = rf"""<{_NAME}{_ATTRIBUTES}{_NAME}="[^"<]{{501}}"""
_ATTRIBUTE = regex.compile(rf"({_NAME}) ?= ?({_VALUE})", regex.IGNORECASE)
_SPAN = rf"""
    (?P<opening><(?P<name>spell|say-as|(?:sub|phoneme|w)(?=\s))(?P<rest>{_ATTRIBUTES})>)
    (?P<content>[^<]{{0,{ssml.LONGEST_SPAN}}}+) </(?P=name)>
"""
# Between sentences, <s> is SSML's sentence or a tokenizer's start of text.
_STRUCK = r"<s>[^<\n.!?]{0,100}+(?:\.\d[^<\n.!?]{0,100}+)?</s>"
# Other "script" and "style" elements hold a presenter's words.
_PAGE_CODE = r"""
    <script (?: \ (?:src|type|async|defer) | >\s{0,20}+(?:(?:var|let|const)\ )?[\w.]{1,40}+\ ?[(=] )
  | <style (?:\ type="text/css")? > [^<>{}!?]{1,60}+\{
"""
_ENTITY = regex.compile(r"&(?:\#\d{1,7}+|\#x[\da-f]{1,6}+|[a-z][a-z\d]{1,9}+);", regex.IGNORECASE)

_may_take_type = ending(r"\b(?-i:\p{Lu})\w+|\+")


class TagReader:
    """Reads one turn's tags, and keeps the state of the SSML among them."""

    def __init__(self, normalizer: Normalizer, limits: TextLimits) -> None:
        self.in_ssml = False
        self._normalizer = normalizer
        self._longest_break_ms = round(1000 * limits.ssml_break_s)
        self._silence_left_ms = round(1000 * limits.ssml_silence_s)
        self._is_azure = False
        self._prosodies: deque[Prosody] = deque(maxlen=limits.ssml_depth)

    def read(self, element: Tag | Pause, match: Match, place: Place) -> Mask | None:
        """The mask for a construct whose meaning depends on the tags before it."""
        if isinstance(element, Pause):
            return self._pause(element, match, place)
        if element is Tag.SPAN:
            return self._read_span(match, place)
        if element is Tag.STRUCK:
            return None if self.in_ssml else Mask()
        return self._read_tag(match, place)

    def _read_tag(self, match: Match, place: Place) -> Mask:
        written = match["name"]
        as_word = Mask(f" {written}")
        tag = _start_tag(match, place)
        if not (match["closing"] or match["empty"]):
            marker = chat.Marker.parse(f"<{written}>")
            if chat.opens_silence(marker) or (tag.name in _CALLS and match["rest"]):
                return chat.open_block(marker, place) or as_word
            if tag.name in _SILENT or (self.in_ssml and tag.name in ssml.SILENT):
                return Mask(block=chat.silent_block(marker))
        is_bare = not (match["closing"] or match["rest"] or match["empty"])
        is_type = written[0].isupper() and _may_take_type(place.before)
        if is_bare and (written in _KEYS or (is_type and tag.name not in _BLOCKS | _INLINE)):
            return as_word  # "Press <Enter>", "List<String>"
        if tag.name in ("break", "pause") and not match["closing"]:
            time = tag.attributes.get("time") or tag.attributes.get("duration")
            return self._pause(Pause(time, tag.attributes.get("strength", "medium")), match, place)
        if event := self._ssml_event(tag, match):
            return Mask(event=event)
        if tag.name in _INLINE or (self.in_ssml and tag.name in ssml.INLINE):
            return Mask(HIDDEN * len(match[0]))
        return Mask("\n" if tag.name in _BLOCKS else "")

    def _read_span(self, match: Match, place: Place) -> Mask | None:
        """Read an element that is said as one word."""
        tag = _start_tag(match, place)
        if not (self.in_ssml or tag.name in ("spell", "say-as")):
            return None
        try:
            ssml.check_span(tag)
        except ValueError:
            return None
        content = _ENTITY.sub(lambda entity: _mask_entity(entity[0]), match["content"])
        masked = " " * len(match["opening"]) + mask_controls(content).replace("\n", " ")
        token = ssml.span_token(tag, masked, self._normalizer, self._prosody)
        return Mask(event=token) if token else None

    def _pause(self, pause: Pause, match: Match, place: Place) -> Mask:
        try:
            pause_ms = ssml_values.break_ms(pause.time, pause.strength)
        except ValueError:
            pause_ms = ssml_values.break_ms(None, "medium")
        if not self._silence_left_ms:
            return Mask()
        pause_ms = min(pause_ms, self._longest_break_ms, self._silence_left_ms)
        self._silence_left_ms -= pause_ms
        end = place.offset + len(match[0])
        return Mask(event=Boundary(pause_ms=pause_ms, start=place.offset, end=end))

    @property
    def _prosody(self) -> Prosody:
        return self._prosodies[-1] if self._prosodies else Prosody()

    def _ssml_event(self, tag: StartTag, match: Match) -> Boundary | Prosody | None:
        if match["empty"]:
            return None
        if tag.name == "speak":
            self.in_ssml, self._is_azure = not match["closing"], ssml.is_azure(tag)
            return None if self.in_ssml else Boundary(Ending.SENTENCE)
        if tag.name == "prosody" and match["closing"] and self._prosodies:
            self._prosodies.pop()
            return self._prosody
        if not self.in_ssml:
            return None
        if tag.name == "prosody" and not match["closing"]:
            self._prosodies.append(self._prosody)
            with suppress(ValueError):
                self._prosodies[-1] = ssml.nested_prosody(tag, self._prosody, self._is_azure)
            return self._prosody
        return ssml.BOUNDARIES.get(tag.name)


def _start_tag(match: Match, place: Place) -> StartTag:
    attributes = {
        name.lower(): html.unescape(value.strip("\\\"'“”"))
        for name, value in _ATTRIBUTE.findall(match["rest"])
    }
    name = match["name"].lower().rpartition(":")[2]
    return StartTag(name, attributes, place.offset, place.offset + len(match[0]))


def _read_power(match: Match, place: Place) -> Mask:
    return Mask(("²" if match[1] == "2" else "³").ljust(len(match[0]), REST))


def _mask_entity(written: str) -> str:
    character = html.unescape(written)
    return mask_controls(character).ljust(len(written), REST) if len(character) == 1 else written


CONSTRUCTS = [
    Construct("<", _SPAN, Tag.SPAN),
    Construct("<", _STRUCK, Tag.STRUCK, after=r"[\w:,]\ "),
    Construct("<", _PAGE_CODE, lambda match, place: Mask(block=Delimited("</script>|</style>"))),
    Construct("<", "<sup>([23])</sup>", _read_power, after=r"\w"),
    Construct("<", _TAG, Tag.SINGLE),
    Construct("<", _ENDLESS_TAG, lambda match, place: Mask(block=Delimited(">"))),
    Construct("<", "<!--", lambda match, place: Mask(block=Delimited("-->"))),
    Construct("<]", r"<(?:\?xml|!doctype)\ [^<>]{0,200}+> | <!\[CDATA\[ | \]\]>"),
    Construct("&", _ENTITY.pattern, lambda match, place: Mask(_mask_entity(match[0]))),
]
