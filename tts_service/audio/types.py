"""Samples, and the encodings in which they can be sent."""

from enum import StrEnum, auto
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]
"""Mono audio, with full scale at 1."""


class Encoding(StrEnum):
    PCM_S16LE = auto()
    WAV = auto()
    MULAW = auto()
    ALAW = auto()
    OGG_OPUS = auto()
    MP3 = auto()
    FLAC = auto()
    AAC = auto()
