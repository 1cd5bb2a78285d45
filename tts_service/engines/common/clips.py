"""Reads a reference clip."""

from contextlib import closing
from pathlib import Path

import av
import numpy as np

from tts_service.audio.reader import NOT_AUDIO, read_frames
from tts_service.audio.types import Samples

SAMPLE_RATE = 24_000
SHORTEST_S, LONGEST_S = 1, 20


def read_clip(path: Path) -> Samples:
    """Mono, at SAMPLE_RATE. The message of a ValueError follows the clip's name."""
    return _read(path, av.AudioResampler("flt", "mono", SAMPLE_RATE))[0]


def read_recording(path: Path) -> tuple[Samples, int]:
    """As `read_clip`, but the mean of its channels at its own sample rate, and that rate."""
    return _read(path, av.AudioResampler("flt"))


def _read(path: Path, resampler: av.AudioResampler) -> tuple[Samples, int]:
    try:
        frames = _decode(path, resampler)
    except av.FFmpegError as error:
        raise ValueError(NOT_AUDIO) from error
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from error
    mono = (frame.to_ndarray().reshape(frame.samples, -1).mean(axis=1) for frame in frames)
    samples = np.concatenate([[], *mono], dtype=np.float32)
    rate = frames[0].sample_rate if frames else SAMPLE_RATE
    if not SHORTEST_S <= len(samples) / rate <= LONGEST_S:
        raise ValueError(f"must last from {SHORTEST_S} to {LONGEST_S} seconds; 3 to 10 is best")
    if not np.isfinite(samples).all():
        raise ValueError("holds samples that are not numbers")
    return samples, rate


def _decode(path: Path, resampler: av.AudioResampler) -> list[av.AudioFrame]:
    """Stops as soon as the clip is known to be too long."""
    frames: list[av.AudioFrame] = []
    with path.open("rb") as file, closing(read_frames(file)) as decoded:
        seconds = 0.0
        for frame in decoded:
            frames += resampler.resample(frame)
            seconds += frame.samples / frame.sample_rate
            if seconds > LONGEST_S + 1:
                break
        frames += resampler.resample(None)
    return frames
