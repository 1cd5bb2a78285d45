"""Reads text from an argument, a file or a pipe, as turns that each fit the service's limits."""

import codecs
import os
import re
import select
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from tts_service.errors import SetupError
from tts_service.files import detect_encoding
from tts_service.tools.say.splitting import last_cut, split_turns
from tts_service.tools.say.unwrapping import unwrap

TURN_CHARS = 20_000
MAX_FILE_BYTES = 256 * 2**20
PIPE_READ_BYTES = 8192
QUIET_S = 30.0
"""A pipe's turn ends after this long without text, since the service would end it at 60 s."""

_DOCUMENTS = {b"%PDF-": "a PDF", b"PK\x03\x04": "a zipped document", b"{\\rtf": "an RTF document"}
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;:?]{0,64}[@-~]")
_UNFINISHED_CODE = re.compile(r"\x1b(\[[\d;:?]{0,64})?\Z")


@dataclass(frozen=True, slots=True)
class Source:
    """The text to speak. A turn is a string, or its pieces as they arrive."""

    turns: Iterable[str | Iterator[str]]
    characters: int | None
    """The total length, or None for a pipe."""


def from_argument(text: str, is_ssml: bool) -> Source:
    text = Decoder("utf-8").decode(os.fsencode(text), final=True)
    return _from_text(text, "the text", is_ssml)


def from_file(file: BinaryIO, name: str, is_ssml: bool, encoding: str | None) -> Source:
    """Reads a whole file, and undoes its hard wrapping."""
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise SetupError(f"{name} is larger than {MAX_FILE_BYTES // 2**20} MiB; pipe it in instead")
    for magic, kind in _DOCUMENTS.items():
        if data.startswith(magic):
            raise SetupError(f"{name} is {kind}; save it as plain text first")
    detected = encoding or detect_encoding(data, ["cp1252"])
    text = Decoder(detected).decode(data, final=True) if detected else ""
    if not detected or (not encoding and _is_gibberish(text.rstrip("\0"), detected)):
        raise SetupError(
            f"{name} is not text in UTF-8, UTF-16, UTF-32 or Windows-1252; "
            "save it as UTF-8, or give its --encoding"
        )
    return _from_text(text if is_ssml else unwrap(text), name, is_ssml)


def from_stdin(stdin: BinaryIO, is_ssml: bool, encoding: str | None) -> Source:
    """A redirected file is read as a file. Anything else is passed on as it arrives."""
    if stat.S_ISREG(os.fstat(stdin.fileno()).st_mode):
        return from_file(stdin, "standard input", is_ssml, encoding)
    return Source(_Pipe(stdin.fileno(), is_ssml, encoding).turns(), None)


def _from_text(text: str, name: str, is_ssml: bool) -> Source:
    if not text.strip():
        raise SetupError(f"there is nothing to say: {name} is empty")
    # Markup cannot be cut, so an SSML document is one turn.
    return Source([text] if is_ssml else split_turns(text, TURN_CHARS), len(text))


def _is_gibberish(text: str, encoding: str) -> bool:
    """Whether the text is binary data, or another code page read as Windows-1252."""
    if _CONTROL.subn("", text)[1] > len(text) / 100:
        return True
    # Western text is mostly ASCII. Cyrillic or Shift JIS is not.
    non_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return encoding == "cp1252" and non_ascii > max(len(text) / 3, 8)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


class Decoder:
    """An incremental decoder that also drops terminal colour codes.

    It reads a stray byte in UTF-8 as Windows-1252, which is nearly always where it came from.
    """

    def __init__(self, encoding: str) -> None:
        is_utf8 = codecs.lookup(encoding).name.startswith("utf-8")
        self._codec = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else encoding)(
            "windows-1252" if is_utf8 else "replace"
        )
        self._held = ""

    def decode(self, data: bytes, final: bool = False) -> str:
        try:
            text = _TERMINAL_CODE.sub("", self._held + self._codec.decode(data, final))
        except UnicodeError as error:  # UTF-16 or UTF-32 was named, and there is no BOM.
            raise SetupError(f"--encoding does not fit the text: {error}") from None
        unfinished = _UNFINISHED_CODE.search(text)
        self._held = unfinished[0] if unfinished else ""
        return text.removesuffix(self._held)


class _Pipe:
    """Text that is passed on as it arrives. A turn ends when it is long, or the pipe is quiet."""

    def __init__(self, descriptor: int, is_ssml: bool, encoding: str | None) -> None:
        self._descriptor = descriptor
        self._encoding = encoding
        self._is_one_turn = is_ssml
        self._pieces = self._read()
        self._rest = ""

    def turns(self) -> Iterator[Iterator[str]]:
        """Each turn must be read to its end before the next is asked for."""
        if not self._wait_for_text():
            raise SetupError("there is nothing to say: standard input is empty")
        yield self._turn()
        while self._wait_for_text():
            yield self._turn()

    def _wait_for_text(self) -> bool:
        while not self._rest.strip():
            if (piece := next(self._pieces, None)) is None:
                return False
            self._rest = piece
        return True

    def _turn(self) -> Iterator[str]:
        piece: str | None
        piece, self._rest = self._rest, ""
        length = 0
        while piece is not None:
            length += len(piece)
            if length > TURN_CHARS and not self._is_one_turn:
                # Prefer a line end, but cut before the service's limit if none comes.
                cut = piece.rfind("\n") + 1
                if cut or length > 3 * TURN_CHARS:
                    cut = cut or last_cut(piece)
                    self._rest = piece[cut:]
                    yield piece[:cut]
                    return
            yield piece
            if not self._is_one_turn and not select.select([self._descriptor], [], [], QUIET_S)[0]:
                return
            piece = next(self._pieces, None)

    def _read(self) -> Iterator[str]:
        block = os.read(self._descriptor, PIPE_READ_BYTES)
        if len(block) == 1 and not block.isascii():  # Perhaps half a byte-order mark.
            block += os.read(self._descriptor, PIPE_READ_BYTES)
        head = block[: len(block) // 2 * 2]  # An odd length would rule out UTF-16.
        decoder = Decoder(self._encoding or detect_encoding(head) or "utf-8")
        while block:
            yield decoder.decode(block)
            block = os.read(self._descriptor, PIPE_READ_BYTES)
        yield decoder.decode(b"", final=True)
