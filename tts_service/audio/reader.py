"""Reads an audio file a chunk at a time."""

from collections.abc import Generator, Iterator
from itertools import chain, groupby
from typing import BinaryIO

import av
import numpy as np

from tts_service.audio.types import Samples

NOT_AUDIO = "is not audio in WAV, FLAC, MP3, Ogg, M4A, WebM or AIFF"

_CONTAINERS = "wav,flac,mp3,ogg,mp4,aac,webm,aiff,caf,au,amr,asf"
"""Leaves out playlists, which would have FFmpeg open other files and addresses."""


def read_audio(
    file: BinaryIO, sample_rate: int, *, skips_damage: bool = False
) -> Iterator[Samples]:
    """The mean of its channels. The message of a ValueError follows the file's name."""
    try:
        # Files that were joined may change their rate or their channels midway.
        for _, frames in groupby(read_frames(file, skips_damage=skips_damage), _format_of):
            resampler = av.AudioResampler("flt", rate=sample_rate)
            for frame in chain.from_iterable(map(resampler.resample, chain(frames, [None]))):
                channels = frame.to_ndarray().reshape(frame.samples, -1)
                samples = channels.mean(axis=1, dtype=np.float32)
                if not np.isfinite(samples).all():
                    raise ValueError("holds samples that are not numbers")
                yield samples
    except av.FFmpegError as error:
        raise ValueError(NOT_AUDIO) from error


def read_frames(file: BinaryIO, *, skips_damage: bool = False) -> Generator[av.AudioFrame]:
    """Those of the first sound track, as they are."""
    options = {"format_whitelist": _CONTAINERS}
    # Tags are often not UTF-8.
    with av.open(file, "r", options=options, metadata_errors="ignore") as container:
        if not container.streams.audio:
            raise ValueError("has no sound track")
        stream = container.streams.audio[0]
        for packet in container.demux(stream):
            try:
                yield from stream.decode(packet)
            except av.InvalidDataError:
                if not skips_damage:
                    raise


def _format_of(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name
