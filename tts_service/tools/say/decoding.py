"""From the bytes that people save, or pipe, to text."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from tts_service.errors import SetupError

BLOCK_BYTES = 65_536

# UTF-32's marks come first, since one of them begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_DOCUMENTS = {b"%PDF-": "a PDF", b"PK\x03\x04": "a zipped document", b"{\\rtf": "an RTF document"}
_ASCII = bytes(range(128))
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;:?]{0,64}[@-~]")
_UNFINISHED_CODE = re.compile(r"\x1b(\[[\d;:?]{0,64})?\Z")
_NOT_TEXT = re.compile(r"[\x00-\x06\x0e-\x19]")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


class Decoder:
    """Takes bytes cut anywhere. It drops the colour codes that programs leave in logs and pipes."""

    def __init__(self, encoding: str) -> None:
        # Stray bytes in UTF-8 are nearly always text pasted from Windows-1252.
        errors = "windows-1252" if encoding.startswith("utf-8") else "replace"
        self._codec = codecs.getincrementaldecoder(encoding)(errors)
        self._held = ""

    def decode(self, data: bytes, final: bool = False) -> str:
        text = _TERMINAL_CODE.sub("", self._held + self._codec.decode(data, final))
        unfinished = _UNFINISHED_CODE.search(text)
        self._held = unfinished[0] if unfinished else ""
        return text.removesuffix(self._held)


def sniff(head: bytes) -> str:
    """The encoding that the first bytes suggest."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by the zero byte in each space and Latin letter.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if abs(even - odd) > max(len(head) / 20, 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def detect(file: BinaryIO, name: str) -> str:
    """Reads a whole file to choose its encoding, and refuses what would come out as gibberish."""
    head = next(_blocks(file), b"")
    for magic, kind in _DOCUMENTS.items():
        if head.startswith(magic):
            raise SetupError(f"{name} is {kind}; save it as plain text first")
    encoding = sniff(head)
    text = Decoder(encoding).decode(head).rstrip("\0")
    if len(_NOT_TEXT.findall(text)) > len(text) / 100:
        raise SetupError(f"{name} is not a text file")
    if encoding != "utf-8":
        return encoding

    size = high = valid = 0
    for block in _blocks(file):
        size += len(block)
        high += len(block.translate(None, _ASCII))
        valid += len(block.decode("utf-8", "ignore").encode().translate(None, _ASCII))
    if 2 * valid >= high:
        return "utf-8"
    if high > max(size / 3, 8):  # Western text is mostly ASCII; Cyrillic or Shift JIS is not.
        raise SetupError(f"{name} is not in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return "cp1252"


def decode(file: BinaryIO, encoding: str) -> Iterator[str]:
    """The file's text, a block at a time."""
    decoder = Decoder(encoding)
    for block in _blocks(file):
        yield decoder.decode(block)
    yield decoder.decode(b"", final=True)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    while block := file.read(BLOCK_BYTES):
        yield block
