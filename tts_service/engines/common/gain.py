"""Brings a voice to the level in `loudness.py`."""

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.loudness import HIGHEST_PEAK, TARGET_RMS

SILENT_RMS = 1e-4
KNEE, CEILING = 0.7, 0.87


def gain_for(samples: Samples) -> float:
    """The gain for a voice that made `samples`. The message of a ValueError follows their name."""
    rms = float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))
    if rms < SILENT_RMS:
        raise ValueError("is silent")
    return min(TARGET_RMS / rms, HIGHEST_PEAK / float(np.abs(samples).max()))


def limited(samples: Samples) -> Samples:
    """Unchanged up to `KNEE`, and bent to stay under `CEILING` beyond it."""
    below, room = samples.clip(-KNEE, KNEE), CEILING - KNEE
    bent: Samples = below + room * np.tanh((samples - below) / room)
    return bent
