"""Comparing two renderings of the same speech."""

import numpy as np


def lag_of(reference, audio):
    """How many samples later `audio` starts in the speech than `reference` does."""
    size = 1 << (len(reference) + len(audio)).bit_length()
    spectrum = np.fft.rfft(reference, size) * np.conj(np.fft.rfft(audio, size))
    peak = int(np.argmax(np.fft.irfft(spectrum, size)))
    return peak if peak < len(reference) else peak - size


def snr_db(reference, audio):
    """The signal-to-noise ratio of `audio` after the best gain and lag.

    Whatever either has before the other starts, and whatever `audio` has after `reference` ends,
    is left out: those are trimmed silence and pauses. If `audio` stops early, that is noise.
    """
    reference, audio = np.asarray(reference, np.float64), np.asarray(audio, np.float64)
    lag = lag_of(reference, audio)
    reference, audio = reference[max(lag, 0) :], audio[max(-lag, 0) :]
    audio = np.pad(audio[: len(reference)], (0, max(len(reference) - len(audio), 0)))
    noise = reference - audio * (reference @ audio) / (audio @ audio)
    return float(10 * np.log10((reference @ reference) / max(noise @ noise, 1e-30)))
