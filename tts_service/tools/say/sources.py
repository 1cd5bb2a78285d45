"""The text to say, as a series of turns that each fit the service's limits."""

import os
import select
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from tts_service.errors import SetupError
from tts_service.tools.say.cutting import last_cut
from tts_service.tools.say.decoding import Decoder, decode, detect, sniff
from tts_service.tools.say.unwrapping import unwrap

TURN_CHARS = 20_000
PIPE_READ_BYTES = 8192
# The service gives up on a turn that has had no text for a minute, and a pipe may be quiet longer.
QUIET_S = 30.0


@dataclass(frozen=True, slots=True)
class Source:
    turns: Iterable[str | Iterator[str]]
    characters: int | None
    """None while the text is still being written."""


def from_argument(text: str, is_ssml: bool) -> Source:
    text = Decoder("utf-8").decode(os.fsencode(text), final=True)
    if not text.strip():
        raise SetupError("there is nothing to say: the text is empty")
    return Source([text] if is_ssml else split_turns([text]), len(text))


@contextmanager
def from_file(file: BinaryIO, name: str, is_ssml: bool) -> Iterator[Source]:
    """Reads the file more than once, so as to hold only a turn of it at a time."""
    with tempfile.TemporaryFile() as copy:
        if not file.seekable() or file.tell():
            shutil.copyfileobj(file, copy)
            file = copy
        encoding = detect(file, name)

        def turns() -> Iterator[str]:
            blocks = decode(file, encoding)
            # Markup cannot be cut, so an SSML document is one turn.
            yield from ["".join(blocks)] if is_ssml else split_turns(unwrap(blocks))

        characters = sum(len(turn) for turn in turns() if turn.strip())
        if not characters:
            raise SetupError(f"there is nothing to say: {name} is empty")
        yield Source(turns(), characters)


def split_turns(pieces: Iterable[str], limit: int = TURN_CHARS) -> Iterator[str]:
    text = ""
    for piece in pieces:
        text += piece
        while len(text) > limit:
            cut = last_cut(text[:limit])
            if text[:cut].strip():
                yield text[:cut]
            text = text[cut:]
    if text.strip():
        yield text


def from_pipe(descriptor: int, is_ssml: bool) -> Source:
    return Source(_Pipe(descriptor, is_ssml).turns(), None)


class _Pipe:
    """Text that is passed on as it arrives. A long silence or a long run ends a turn."""

    def __init__(self, descriptor: int, is_ssml: bool) -> None:
        self._descriptor = descriptor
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
                # At a line end if there is one soon, and in time for the service's limit if not.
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
        decoder = Decoder(sniff(block))
        while block:
            yield decoder.decode(block)
            block = os.read(self._descriptor, PIPE_READ_BYTES)
        yield decoder.decode(b"", final=True)
