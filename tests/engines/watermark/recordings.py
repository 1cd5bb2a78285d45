"""Marked speech, and recordings on disk."""

import av
import numpy as np

from tts_service.engines.watermark.marker import Marker, mark_filter

RATE = 22_050


def marked(samples, rate=RATE):
    return Marker(mark_filter(rate)).push(samples)


def resampled(samples, rate):
    resampler = av.AudioResampler("flt", "mono", rate)
    frames = resampler.resample(_frame(samples)) + resampler.resample(None)
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def write(path, samples, codec="pcm_s16le", rate=RATE, layout="mono"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, layout=layout)
        stream.bit_rate = 96_000
        container.mux(stream.encode(_frame(samples)))
        container.mux(stream.encode(None))
    return path


def _frame(samples):
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = RATE
    return frame
