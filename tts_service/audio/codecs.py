"""One codec for each encoding, configured to emit audio as early as its format allows."""

import io
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias, cast

import av
import numpy as np
from numpy.typing import NDArray

from tts_service.audio.headers import wav_header
from tts_service.audio.types import Encoding

Pcm: TypeAlias = NDArray[np.int16]


class Codec(Protocol):
    """A streaming encoder of 16-bit mono."""

    @property
    def playable(self) -> int:
        """How many of the samples given can be decoded from the bytes returned so far."""

    def encode(self, pcm: Pcm) -> bytes:
        """The bytes that are ready. `pcm` must hold at least one sample."""

    def finish(self) -> bytes: ...


def open_codec(encoding: Encoding, sample_rate: int) -> Codec:
    if encoding is Encoding.PCM_S16LE:
        return _Uncompressed(header=b"")
    if encoding is Encoding.WAV:
        return _Uncompressed(header=wav_header(sample_rate))
    return _Compressed(_FFMPEG_FORMATS[encoding], sample_rate)


class _Uncompressed:
    def __init__(self, header: bytes) -> None:
        self.playable = 0
        self._header = header

    def encode(self, pcm: Pcm) -> bytes:
        self.playable += len(pcm)
        return self._take_header() + pcm.astype("<i2", copy=False).tobytes()

    def finish(self) -> bytes:
        return self._take_header()

    def _take_header(self) -> bytes:
        header, self._header = self._header, b""
        return header


@dataclass(frozen=True, slots=True)
class _FfmpegFormat:
    """The FFmpeg muxer, codec and options for one encoding."""

    muxer: str
    codec: str
    muxer_options: Mapping[str, str] = field(default_factory=dict)
    codec_options: Mapping[str, str] = field(default_factory=dict)
    packets_held_by_muxer: int = 0


_FFMPEG_FORMATS = {
    Encoding.MULAW: _FfmpegFormat("mulaw", "pcm_mulaw"),
    Encoding.ALAW: _FfmpegFormat("alaw", "pcm_alaw"),
    Encoding.OGG_OPUS: _FfmpegFormat(
        "ogg",
        "libopus",
        # One packet a page. By default a page takes a second to fill.
        muxer_options={"page_duration": "20000"},
        # Complexity 5 costs a third of the default.
        codec_options={"b": "48k", "compression_level": "5"},
        # Ogg marks the last page, so it keeps each one until the next arrives.
        packets_held_by_muxer=1,
    ),
    Encoding.MP3: _FfmpegFormat(
        "mp3",
        "libmp3lame",
        muxer_options={"id3v2_version": "0", "write_xing": "0"},
        # With a bit reservoir, a frame waits for the frames that borrow from it.
        codec_options={"b": "64k", "reservoir": "0"},
    ),
    Encoding.FLAC: _FfmpegFormat(
        "flac",
        "flac",
        muxer_options={"metadata_header_padding": "0"},
        codec_options={"frame_size": "480"},
    ),
    Encoding.AAC: _FfmpegFormat("adts", "aac", codec_options={"b": "64k", "aac_coder": "fast"}),
}


class _Pipe(io.RawIOBase):
    """A file that cannot seek, so that no muxer goes back to bytes that were sent."""

    def __init__(self) -> None:
        self._written = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._written += data
        return len(data)

    def take(self) -> bytes:
        taken, self._written = self._written, bytearray()
        return bytes(taken)


class _Compressed:
    def __init__(self, ffmpeg: _FfmpegFormat, sample_rate: int) -> None:
        self._pipe = _Pipe()
        self._container = av.open(
            self._pipe, "w", ffmpeg.muxer, options={**ffmpeg.muxer_options, "flush_packets": "1"}
        )
        stream = self._container.add_stream(
            ffmpeg.codec, sample_rate, dict(ffmpeg.codec_options), layout="mono"
        )
        self._stream = cast(av.AudioStream, stream)
        self._sample_rate = sample_rate
        self._given = 0
        # Where the newest packets end. The oldest of them is the last to have left the muxer.
        self._packet_ends = deque([0], maxlen=1 + ffmpeg.packets_held_by_muxer)

    @property
    def playable(self) -> int:
        return max(0, self._packet_ends[0])

    def encode(self, pcm: Pcm) -> bytes:
        frame = av.AudioFrame.from_ndarray(pcm[np.newaxis], format="s16", layout="mono")
        frame.sample_rate = self._sample_rate
        frame.pts = self._given
        self._given += len(pcm)
        self._mux(frame)
        # Hold the header back until there is audio to go with it.
        return self._pipe.take() if self.playable else b""

    def finish(self) -> bytes:
        if not self._given and (frame_size := self._frame_size()):
            # Decoders refuse a framed stream that has no frame.
            self.encode(np.zeros(frame_size - 1, np.int16))
        self._mux(None)
        self._container.close()
        return self._pipe.take()

    def _frame_size(self) -> int:
        self._container.start_encoding()
        return self._stream.frame_size

    def _mux(self, frame: av.AudioFrame | None) -> None:
        for packet in self._stream.encode(frame):
            # Timestamps count samples, and are negative through the codec's own lead-in.
            self._packet_ends.append((packet.pts or 0) + (packet.duration or 0))
            self._container.mux(packet)
