"""WAV and FLAC headers. To seal a finished stream is to write its length into its header."""

import io
import struct
from typing import BinaryIO

import av

from tts_service.audio.types import Encoding

_WAV_HEADER = struct.Struct("<4sI4s 4sIHHIIHH 4sI")
_WAV_UNKNOWN_SIZE = 0xFFFFFFFF

# STREAMINFO, FLAC's first block, holds the sample count in the low 36 bits of this word.
_FLAC_COUNT_WORD = struct.Struct(">Q")
_FLAC_COUNT_OFFSET = 18
_FLAC_EDGE_BYTES = 16_384


def wav_header(sample_rate: int, data_bytes: int = _WAV_UNKNOWN_SIZE) -> bytes:
    """A WAV header for 16-bit mono. Players read the default size as "until the stream ends"."""
    riff_bytes = min(data_bytes + _WAV_HEADER.size - 8, _WAV_UNKNOWN_SIZE)
    return _WAV_HEADER.pack(
        *(b"RIFF", riff_bytes, b"WAVE"),
        *(b"fmt ", 16, 1, 1, sample_rate, sample_rate * 2, 2, 16),
        *(b"data", min(data_bytes, _WAV_UNKNOWN_SIZE)),
    )


def seal_file(encoding: Encoding, file: BinaryIO) -> None:
    """Seals a file that is open for reading and writing. It rewrites only the header."""
    if encoding is Encoding.WAV:
        _seal_wav(file)
    elif encoding is Encoding.FLAC:
        _seal_flac(file)


def _seal_wav(file: BinaryIO) -> None:
    data_bytes = file.seek(0, io.SEEK_END) - _WAV_HEADER.size
    file.seek(0)
    sample_rate = _WAV_HEADER.unpack(file.read(_WAV_HEADER.size))[7]
    file.seek(0)
    file.write(wav_header(sample_rate, data_bytes))


def _seal_flac(file: BinaryIO) -> None:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    head = file.read(_FLAC_EDGE_BYTES)
    file.seek(max(len(head), size - _FLAC_EDGE_BYTES))
    # Frames are numbered, so the last one gives the length without reading the middle.
    with av.open(io.BytesIO(head + file.read()), "r", format="flac") as edges:
        *_, last = (packet for packet in edges.demux() if packet.size)
        samples = (last.pts or 0) + (last.duration or 0)
    (word,) = _FLAC_COUNT_WORD.unpack_from(head, _FLAC_COUNT_OFFSET)
    file.seek(_FLAC_COUNT_OFFSET)
    file.write(_FLAC_COUNT_WORD.pack(word | samples))
