"""A turn's audio encoder: it resamples, limits and encodes."""

from functools import cached_property

import av
import numpy as np

from tts_service.audio.codecs import Codec, Pcm, open_codec
from tts_service.audio.types import Encoding, Samples

_LIMITER_KNEE = 0.9
_FULL_SCALE = 32_767
_FLUSH_STEP_MS = 2


class Encoder:
    """Encodes one turn as one stream, however its samples are cut into chunks.

    Creating one is cheap: FFmpeg is first called with the first samples. It may move between
    threads, but only one may use it at a time.
    """

    def __init__(self, encoding: Encoding, source_rate: int, sample_rate: int) -> None:
        self._encoding = encoding
        self._source_rate = source_rate
        self._sample_rate = sample_rate
        self._resampler = _Resampler(source_rate, sample_rate)
        # All three count samples at the source rate.
        self._written = 0
        self._speech_end = 0
        self._playable = 0
        self.is_cheap = (
            encoding in (Encoding.PCM_S16LE, Encoding.WAV) and source_rate == sample_rate
        )
        """Whether every call takes only microseconds, and so may run on the event loop."""

    @property
    def written_samples(self) -> int:
        """The timeline so far, at the source rate: the audio given, and silence from flushes."""
        return self._written

    @property
    def written_ms(self) -> int:
        return self._written * 1000 // self._source_rate

    @property
    def playable_ms(self) -> int:
        """How much of the timeline can be played from the bytes returned so far."""
        return self._playable * 1000 // self._source_rate

    def encode(self, samples: Samples) -> bytes:
        """The bytes that are ready, which may be none: a codec waits for whole frames."""
        if not len(samples):
            return b""
        encoded = self._write(samples)
        self._speech_end = self._written
        return encoded

    def flush(self) -> bytes:
        """Flushes the codec with as little silence as it takes, and leaves the stream open."""
        silence = np.zeros(self._source_rate * _FLUSH_STEP_MS // 1000, np.float32)
        encoded = b""
        while self._playable < self._speech_end:
            encoded += self._write(silence)
        return encoded

    def finish(self) -> bytes:
        """Ends the stream, which is a valid one even if it has no audio."""
        encoded = self._encode(self._resampler.drain()) + self._codec.finish()
        self._playable = self._written
        return encoded

    @cached_property
    def _codec(self) -> Codec:
        return open_codec(self._encoding, self._sample_rate)

    def _write(self, samples: Samples) -> bytes:
        self._written += len(samples)
        encoded = self._encode(self._resampler.resample(samples))
        self._playable = self._codec.playable * self._source_rate // self._sample_rate
        return encoded

    def _encode(self, samples: Samples) -> bytes:
        # The limiter follows the resampler, which can overshoot its input.
        return self._codec.encode(_quantize(_limit(samples))) if len(samples) else b""


class _Resampler:
    def __init__(self, source_rate: int, sample_rate: int) -> None:
        self._source_rate = source_rate
        self._is_needed = source_rate != sample_rate
        self._filter = av.AudioResampler("flt", "mono", sample_rate)

    def resample(self, samples: Samples) -> Samples:
        if not self._is_needed:
            return samples
        rows = np.ascontiguousarray(samples[np.newaxis], np.float32)
        frame = av.AudioFrame.from_ndarray(rows, format="flt", layout="mono")
        frame.sample_rate = self._source_rate
        return self._run(frame)

    def drain(self) -> Samples:
        return self._run(None)

    def _run(self, frame: av.AudioFrame | None) -> Samples:
        pieces = [out.to_ndarray()[0] for out in self._filter.resample(frame)]
        return np.concatenate(pieces, dtype=np.float32) if pieces else np.zeros(0, np.float32)


def _limit(samples: Samples) -> Samples:
    """A soft limiter. It has no state, so chunking cannot change its output."""
    magnitude = np.abs(samples)
    if magnitude.max() <= _LIMITER_KNEE:
        return samples
    headroom = 1 - _LIMITER_KNEE
    bent = _LIMITER_KNEE + headroom * np.tanh((magnitude - _LIMITER_KNEE) / headroom)
    limited = np.where(magnitude > _LIMITER_KNEE, np.copysign(bent, samples), samples)
    return np.nan_to_num(limited)


def _quantize(samples: Samples) -> Pcm:
    return np.rint(samples * _FULL_SCALE).astype(np.int16)
