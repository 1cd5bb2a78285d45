"""Parses XML as it arrives into tags and text, with offsets in code points."""

from collections.abc import Mapping
from dataclasses import dataclass
from html.entities import name2codepoint
from typing import NoReturn, TypeAlias
from xml.parsers import expat

import regex

from tts_service.errors import Reason, TurnError

_LONGEST_MARKUP = 8192
_ROOT = "onset-root"
_HTML_ENTITIES = "".join(
    f'<!ENTITY {name} "&#{code};">' for name, code in name2codepoint.items() if code > 127
)
# XML forbids most of these, and would rewrite the line ends among them.
_AS_SPACE = regex.compile(r"[\x00-\x1f\p{Cs}\ufffe\uffff]")
_DECLARATION = regex.compile(r"[\s\ufeff]*<\?xml\s[^>]*>")
_MAY_BE_DECLARATION = regex.compile(r"[\s\ufeff]*(?:<(?:\?(?:x(?:m(?:l(?:\s[^>]*)?)?)?)?)?)?")
_ENTITY = regex.compile(rb"&#?\w+;")
_TAG = regex.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


@dataclass(frozen=True, slots=True)
class StartTag:
    name: str
    attributes: Mapping[str, str]
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class EndTag:
    name: str
    end: int


@dataclass(frozen=True, slots=True)
class CharacterData:
    """Text between tags. An entity gives one character, but spans all that was written."""

    text: str
    start: int
    end: int


XmlNode: TypeAlias = StartTag | EndTag | CharacterData


def bad_ssml(problem: str, offset: int, reason: Reason = Reason.BAD_SSML) -> TurnError:
    return TurnError(reason, f"SSML at offset {offset}: {problem}")


class XmlStream:
    """An incremental XML parser on expat.

    The text is parsed inside a root element of our own. So it needs no root itself, and cannot
    have a DTD, which XML allows only before the root. Ours declares HTML's entities.
    """

    def __init__(self, max_depth: int) -> None:
        self._max_depth = max_depth
        self._parser = expat.ParserCreate("utf-8")
        if hasattr(self._parser, "SetReparseDeferralEnabled"):
            self._parser.SetReparseDeferralEnabled(False)
        opening = f"<!DOCTYPE {_ROOT} [{_HTML_ENTITIES}]><{_ROOT}>".encode()
        self._parser.Parse(opening)
        self._parser.StartElementHandler = self._open
        self._parser.EndElementHandler = self._close
        self._parser.CharacterDataHandler = self._text
        self._parser.CommentHandler = self._comment
        self._prologue: str | None = ""
        self._open_names: list[str] = []
        self._is_empty_element = False
        self._nodes: list[XmlNode] = []
        # Expat counts bytes. The cursor is a place known both as a byte index and as an offset.
        self._bytes = b""
        self._first_byte = self._cursor_byte = len(opening)
        self._cursor = 0

    def feed(self, text: str) -> list[XmlNode]:
        if self._prologue is not None:
            text = self._prologue + text
            if len(text) < _LONGEST_MARKUP and _MAY_BE_DECLARATION.fullmatch(text):
                self._prologue = text
                return []
            self._prologue = None
            if declaration := _DECLARATION.match(text):
                text = text[declaration.end() :].rjust(len(text))
        data = _AS_SPACE.sub(" ", text).encode()
        self._bytes += data
        try:
            self._parser.Parse(data)
        except expat.ExpatError as error:
            self._fail(error)
        self._seek(self._parser.CurrentByteIndex)
        self._bytes = self._bytes[self._cursor_byte - self._first_byte :]
        self._first_byte = self._cursor_byte
        self._check_length(self._bytes)
        nodes, self._nodes = self._nodes, []
        return nodes

    def end(self) -> list[XmlNode]:
        prologue, self._prologue = self._prologue or "", None
        # A space makes expat give up a last "]".
        nodes = self.feed(prologue + " ")
        if self._bytes:
            raise bad_ssml("the text ends inside a tag, comment or entity", self._cursor)
        if self._open_names:
            raise bad_ssml(f"<{self._open_names[-1]}> is never closed", self._cursor - 1)
        try:
            self._parser.EndElementHandler = None
            self._parser.Parse(f"</{_ROOT}>".encode(), True)
        except expat.ExpatError as error:
            raise bad_ssml(expat.ErrorString(error.code), self._cursor - 1) from None
        return nodes

    def _check_length(self, markup: bytes) -> None:
        if len(markup) > _LONGEST_MARKUP:
            problem = f"a tag or comment is longer than {_LONGEST_MARKUP} bytes"
            raise bad_ssml(problem, self._cursor, Reason.OVER_LIMIT)

    def _fail(self, error: expat.ExpatError) -> NoReturn:
        problem = expat.ErrorString(error.code)
        at = self._parser.ErrorByteIndex - self._first_byte
        if regex.match(rb"<!(?![-\[])", self._bytes[max(self._bytes.rfind(b"<", 0, at + 1), 0) :]):
            problem = "DTDs and entity declarations are not allowed"
        elif problem == expat.errors.XML_ERROR_TAG_MISMATCH:
            names = self._open_names
            problem += f"; expected </{names[-1]}>" if names else "; no element is open"
        else:
            problem += "; write & as &amp; and < as &lt;, and quote every attribute"
        raise bad_ssml(problem, self._seek(self._parser.ErrorByteIndex)) from None

    def _seek(self, byte_index: int) -> int:
        if byte_index > self._cursor_byte:
            passed = self._bytes[
                self._cursor_byte - self._first_byte : byte_index - self._first_byte
            ]
            self._cursor += len(passed.decode(errors="ignore"))
            self._cursor_byte = byte_index
        return self._cursor

    def _pass_tag(self) -> bytes:
        tag = _TAG.match(self._bytes, self._cursor_byte - self._first_byte)
        written = tag[0] if tag else b""
        self._check_length(written)
        self._seek(self._cursor_byte + len(written))
        return written

    def _open(self, name: str, attributes: dict[str, str]) -> None:
        start = self._seek(self._parser.CurrentByteIndex)
        if len(self._open_names) == self._max_depth:
            raise bad_ssml(f"elements nest deeper than {self._max_depth}", start, Reason.OVER_LIMIT)
        self._open_names.append(name[:40])
        self._is_empty_element = self._pass_tag().endswith(b"/>")
        self._nodes.append(StartTag(name.rpartition(":")[2], attributes, start, self._cursor))

    def _close(self, name: str) -> None:
        if not self._is_empty_element:
            start = self._seek(self._parser.CurrentByteIndex)
            if not self._open_names:
                raise bad_ssml("mismatched tag; no element is open", start)
            self._pass_tag()
        self._is_empty_element = False
        self._open_names.pop()
        self._nodes.append(EndTag(name.rpartition(":")[2], self._cursor))

    def _comment(self, text: str) -> None:
        self._seek(self._parser.CurrentByteIndex)
        self._check_length(f"<!--{text}-->".encode())

    def _text(self, text: str) -> None:
        start = self._seek(self._parser.CurrentByteIndex)
        at = self._cursor_byte - self._first_byte
        size = len(text)
        if size == 1 and (entity := _ENTITY.match(self._bytes, at)):
            size = len(entity[0])
        self._nodes.append(CharacterData(text, start, start + size))
