"""Brings a voice to the level in `loudness.py`."""

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.loudness import HIGHEST_PEAK, TARGET_RMS

SILENT_RMS = 1e-4


def gain_for(samples: Samples) -> float:
    """The gain for a voice that made `samples`. The message of a ValueError follows their name."""
    rms = float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))
    if rms < SILENT_RMS:
        raise ValueError("is silent")
    return min(TARGET_RMS / rms, HIGHEST_PEAK / float(np.abs(samples).max()))
