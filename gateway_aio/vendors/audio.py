"""The audio conversions that vendors' clients need and the service does not make."""

import base64
import struct

import numpy as np

_PIECE_BYTES = 24_000
"""Stock clients refuse a line over 128 KiB, or a message over 1 MiB. Whole samples of any width."""
_WAV_HEADER = struct.Struct("<4sI4s 4sIHHIIHH 4sI")
_UNTIL_THE_END = 0xFFFFFFFF


def to_float32(pcm_s16le: bytes) -> bytes:
    return bytes((np.frombuffer(pcm_s16le, "<i2") / np.float32(32_768)).astype("<f4").data)


def base64_pieces(audio: bytes) -> list[str]:
    """Cuts audio into pieces that each fit a message."""
    starts = range(0, len(audio), _PIECE_BYTES)
    return [base64.b64encode(audio[start : start + _PIECE_BYTES]).decode() for start in starts]


def wav_header(format_tag: int, sample_bytes: int, rate: int) -> bytes:
    """Returns the header of a mono WAV stream of unknown length."""
    return _WAV_HEADER.pack(
        *(b"RIFF", _UNTIL_THE_END, b"WAVE"),
        *(b"fmt ", 16, format_tag, 1, rate, rate * sample_bytes, sample_bytes, 8 * sample_bytes),
        *(b"data", _UNTIL_THE_END),
    )
