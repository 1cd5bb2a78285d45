"""The operator's TOML files: parsing one, and reloading it when it changes."""

import asyncio
import logging
import tomllib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence, Sized
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from tts_service.errors import SetupError
from tts_service.files import detect_encoding

POLL_S = 0.5
_LARGEST_BYTES = 4 * 2**20

Content = TypeVar("Content", bound=Sized)


class WatchedFile(Generic[Content]):
    """A file that is polled for changes. It is read and parsed off the event loop."""

    def __init__(self, path: Path, item: str, parse: Callable[[bytes], Content]) -> None:
        """`item` names what the file lists, as in "key". `parse` raises ValueError."""
        self._path = path
        self._item = item
        self._parser = parse
        self._last_tried: bytes | str = b""

    def read(self) -> Content:
        """The file's content. Blocks, and raises SetupError."""
        return self._parse(self._read_bytes())

    async def load(self) -> Content:
        return await asyncio.to_thread(self.read)

    async def changes(self) -> AsyncIterator[Content]:
        """Yields the content after each valid change. A bad one is logged once, and skipped."""
        items, seen = f"{self._item}s", self._last_tried
        log = logging.getLogger(f"onset.{items}")
        while True:
            await asyncio.sleep(POLL_S)
            before, seen = seen, await asyncio.to_thread(self._read_bytes)
            # Two reads must agree: a half-written file can be valid and grant more than the whole.
            if seen == before != self._last_tried:
                try:
                    content = await asyncio.to_thread(self._parse, seen)
                except SetupError as error:
                    log.error("the old %s stay in force: %s", items, error)
                else:
                    yield content
                    log.info("%s reloaded", items, extra={"fields": {items: len(content)}})

    def _read_bytes(self) -> bytes | str:
        """The file's bytes, or the reason that it cannot be read."""
        try:
            with self._path.open("rb") as file:
                data = file.read(_LARGEST_BYTES + 1)
        except OSError as error:
            return error.strerror or str(error)
        return data if len(data) <= _LARGEST_BYTES else "it is larger than 4 MiB"

    def _parse(self, data: bytes | str) -> Content:
        self._last_tried = problem = data
        if isinstance(data, bytes):
            try:
                return self._parser(data)
            except ValueError as error:
                problem = str(error)
        raise SetupError(f"{self._item} file {self._path}: {problem!s}")


def parse_document(data: bytes, section: str, code_pages: Sequence[str] = ()) -> dict[str, Any]:
    """A TOML document with `version = 1` and no other field but `section`. Raises ValueError."""
    document = parse_fields(data, code_pages)
    refuse_unknown(document, ("version", section))
    return document


def parse_fields(data: bytes, code_pages: Sequence[str] = ()) -> dict[str, Any]:
    """The other fields of a TOML document with `version = 1`. Raises ValueError."""
    document = _toml(data, detect_encoding(data, code_pages) or "utf-8")
    if type(version := document.pop("version", None)) is not int or version != 1:
        raise ValueError("it must begin with `version = 1`, the only version that this one reads")
    return document


def refuse_unknown(fields: Mapping[str, Any], known: Sequence[str], path: str = "") -> None:
    for name in fields:
        if name not in known:
            raise ValueError(f"unknown field {path + name[:70]!r}; allowed: {', '.join(known)}")


def _toml(data: bytes, encoding: str) -> dict[str, Any]:
    with suppress(RecursionError):
        try:
            return tomllib.loads(data.decode(encoding))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise ValueError(f"line {line} is not UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML: {error}") from None
    raise ValueError("its values nest too deeply")
