"""Decodes any of the contract's encodings, and compares the result with what went in."""

import io

import av
import numpy as np

from tts_service.audio.types import Encoding

HEADERLESS = {Encoding.PCM_S16LE: "s16le", Encoding.MULAW: "mulaw", Encoding.ALAW: "alaw"}
CONTAINERS = {
    Encoding.WAV: "wav",
    Encoding.OGG_OPUS: "ogg",
    Encoding.MP3: "mp3",
    Encoding.FLAC: "flac",
    Encoding.AAC: "aac",
}
# These streams have nowhere to say how much of their start is the codec's own lead-in.
LEAD_IN_SAMPLES = {Encoding.MP3: 1105, Encoding.AAC: 1024}


def decode(encoding, stream, rate):
    """Float samples at `rate`, without the codec's lead-in."""
    options = {"sample_rate": str(rate)} if encoding in HEADERLESS else {}
    demuxer = (HEADERLESS | CONTAINERS)[encoding]
    resampler = av.AudioResampler("flt", "mono", rate)
    with av.open(io.BytesIO(stream), format=demuxer, options=options) as container:
        frames = [*container.decode(audio=0), None]
    pieces = [out.to_ndarray()[0] for frame in frames for out in resampler.resample(frame)]
    return np.concatenate([np.zeros(0, np.float32), *pieces])[LEAD_IN_SAMPLES.get(encoding, 0) :]


def strict_snr_db(expected, actual):
    """Forgives no shift and no gain, so that word times hold in every encoding."""
    error = expected - actual[: len(expected)]
    return 10 * np.log10(np.sum(expected**2) / max(np.sum(error**2), 1e-20))
