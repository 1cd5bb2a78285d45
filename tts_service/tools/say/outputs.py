"""Encodes speech to a stream, or to a file that appears only when it is complete."""

import fcntl
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tts_service.audio.encoder import Encoder
from tts_service.audio.headers import seal_file, wav_header
from tts_service.audio.rates import resolve_sample_rate
from tts_service.audio.types import Encoding
from tts_service.errors import SetupError, TurnError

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


class EncodedOutput:
    """Encodes the speech of all turns as one stream, and passes its bytes to `sink`."""

    def __init__(
        self, sink: Callable[[bytes], None], encoding: Encoding, requested_rate: int
    ) -> None:
        self._sink = sink
        self._encoding = encoding
        self._encoder: Encoder | None = None
        self.rate = requested_rate

    def write(self, pcm: bytes, sample_rate: int) -> None:
        """Takes 16-bit mono, all at one rate."""
        if self._encoder is None:
            self.rate = resolve_sample_rate(self._encoding, self.rate, sample_rate)
            self._encoder = Encoder(self._encoding, sample_rate, self.rate)
        samples = np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32_767)
        self._sink(self._encoder.encode(samples))

    def finish(self) -> None:
        if self._encoder:
            self._sink(self._encoder.finish())


@contextmanager
def open_audio(path: Path, audio_format: str | None, sample_rate: int) -> Iterator[EncodedOutput]:
    """An output to a file or a stream. Where it can, it ends by writing the true length."""
    if path == STDOUT and sys.stdout.isatty():
        raise SetupError("stdout is a terminal, which cannot take audio: pipe it, or use -o FILE")
    encoding = _choose_encoding(path, audio_format, sample_rate)
    with open_atomic(path) as file:

        def write_now(data: bytes) -> None:
            file.write(data)
            file.flush()

        is_from_start = file.seekable() and file.tell() == 0 and not _appends(file)
        output = EncodedOutput(write_now, encoding, sample_rate)
        yield output
        output.finish()
        if is_from_start and file.readable():
            seal_file(encoding, file)
        elif is_from_start and encoding is Encoding.WAV and (size := file.tell()):
            # `onset say > file`, which the shell opened for writing only.
            data_bytes = size - len(wav_header(output.rate))
            os.pwrite(file.fileno(), wav_header(output.rate, data_bytes), 0)


def _choose_encoding(path: Path, audio_format: str | None, sample_rate: int) -> Encoding:
    encoding = EXTENSIONS.get(audio_format or path.suffix.lower().removeprefix("."))
    if encoding is None and not is_stream(path):
        endings = ", ".join(f".{name}" for name in EXTENSIONS)
        raise SetupError(f"cannot tell the format of {path}: add --format, or end it in {endings}")
    encoding = encoding or Encoding.WAV
    try:
        resolve_sample_rate(encoding, sample_rate, native=sample_rate)
    except TurnError as error:
        raise SetupError(str(error).replace("sample_rate_hz", "--sample-rate")) from None
    return encoding


def is_stream(path: Path) -> bool:
    """Whether the path is stdout, a pipe or a device, and not a regular file."""
    return path in _STDOUT_NAMES or (path.exists() and not path.is_file())


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Opens a path for writing. A regular file is replaced only if the block succeeds."""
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
        raise  # The reader has gone, which needs no message.
    except OSError as error:
        name = "to stdout" if path == STDOUT else path
        raise SetupError(f"cannot write {name}: {error.strerror}") from None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".onset-{secrets.token_hex(4)}.part")
    try:
        with partial.open("x+b") as file:
            if path.exists():
                path.open("ab").close()  # Fails if the file is write-protected.
                shutil.copymode(path, partial)
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _appends(file: BinaryIO) -> bool:
    return bool(fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND)
