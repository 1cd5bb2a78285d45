"""Where speech is written: a file that appears only when it is whole, or a stream."""

import fcntl
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np

from tts_service.audio.encoder import Encoder
from tts_service.audio.headers import seal_file, wav_header
from tts_service.audio.rates import resolve_sample_rate
from tts_service.audio.types import Encoding
from tts_service.errors import SetupError

FORMATS = {
    "wav": Encoding.WAV,
    "mp3": Encoding.MP3,
    "flac": Encoding.FLAC,
    "opus": Encoding.OGG_OPUS,
    "aac": Encoding.AAC,
    "pcm": Encoding.PCM_S16LE,
    "mulaw": Encoding.MULAW,
    "alaw": Encoding.ALAW,
}
EXTENSIONS = FORMATS | {
    "ogg": Encoding.OGG_OPUS,
    "raw": Encoding.PCM_S16LE,
    "ulaw": Encoding.MULAW,
}
STDOUT = Path("-")
_STDOUT_NAMES = (STDOUT, Path("/dev/stdout"))


class Output(Protocol):
    def write(self, pcm: bytes, sample_rate: int, /) -> None:
        """Takes 16-bit mono, all at one rate."""


class _Encoded:
    def __init__(self, file: BinaryIO, encoding: Encoding, requested_rate: int) -> None:
        self._file = file
        self._encoding = encoding
        self._encoder: Encoder | None = None
        self.rate = requested_rate

    def write(self, pcm: bytes, sample_rate: int) -> None:
        if self._encoder is None:
            self.rate = resolve_sample_rate(self._encoding, self.rate, sample_rate)
            self._encoder = Encoder(self._encoding, sample_rate, self.rate)
        samples = np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32_767)
        self._file.write(self._encoder.encode(samples))
        self._file.flush()

    def finish(self) -> None:
        if self._encoder:
            self._file.write(self._encoder.finish())
            self._file.flush()


@contextmanager
def encoded(path: Path, encoding: Encoding, sample_rate: int) -> Iterator[Output]:
    with written(path) as file:
        is_from_start = file.seekable() and file.tell() == 0 and not _appends(file)
        output = _Encoded(file, encoding, sample_rate)
        yield output
        output.finish()
        if is_from_start and file.readable():
            seal_file(encoding, file)
        elif is_from_start and encoding is Encoding.WAV and (size := file.tell()):
            # `onset say > file`, which the shell opened for writing only.
            data_bytes = size - len(wav_header(output.rate))
            os.pwrite(file.fileno(), wav_header(output.rate, data_bytes), 0)


def is_stream(path: Path) -> bool:
    """Whether it is written as it goes, like a pipe or /dev/null."""
    return path in _STDOUT_NAMES or (path.exists() and not path.is_file())


@contextmanager
def written(path: Path) -> Iterator[BinaryIO]:
    """A failure leaves no new file, and an existing one as it was."""
    try:
        if path in _STDOUT_NAMES:
            yield sys.stdout.buffer
        elif is_stream(path):
            with path.open("wb") as file:
                yield file
        else:
            with _replacing(path.resolve()) as file:
                yield file
    except BrokenPipeError:
        raise  # Whoever was reading has had enough, which needs no message.
    except OSError as error:
        name = "to stdout" if path == STDOUT else path
        raise SetupError(f"cannot write {name}: {error.strerror}") from None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".onset-{secrets.token_hex(4)}.part")
    try:
        with draft.open("x+b") as file:
            if path.exists():
                path.open("ab").close()  # Fails if the file is write-protected.
                shutil.copymode(path, draft)
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _appends(file: BinaryIO) -> bool:
    return bool(fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND)
