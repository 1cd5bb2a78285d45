"""Measures, once for each voice, the gain and the pause that make it sound like the others."""

from dataclasses import dataclass, replace

import numpy as np

from tts_service.engines.protocol import Script
from tts_service.engines.vits.job import Model, VitsJob
from tts_service.values import Samples, Saying

TARGET_RMS = 0.1
"""-20 dBFS."""
HIGHEST_PEAK = 0.68
"""Other sentences peak higher than the sample does, and should stay under 0.9."""
SENTENCE_GAP_S = 0.4
SHORTEST_PAUSE_S = 0.1
RENDERINGS = 3


@dataclass(frozen=True, slots=True)
class Calibration:
    gain: float
    sentence_pause_ms: int


def calibrate(model: Model, script: Script) -> Calibration:
    speakers = np.linspace(0, model.graphs.layout.speakers - 1, RENDERINGS).round()

    def render(sayings: tuple[Saying, ...]) -> list[Samples]:
        return [
            _finish(VitsJob(model, Script(sayings, seed=seed), int(speaker)))
            for seed, speaker in enumerate(speakers)
        ]

    takes = render(script.sayings)
    audio = np.concatenate(takes)
    # A voice is at its loudest in a short exclamation.
    shouts = render((*script.sayings[:2], replace(script.sayings[2], punctuation="!")))
    peak = float(np.abs(np.concatenate([audio, *shouts])).max())
    if not peak > 0:
        raise ValueError("it makes no sound")
    gain = min(TARGET_RMS / float(np.sqrt(np.mean(audio**2))), HIGHEST_PEAK / peak)
    closing_s = float(np.median([_closing_silence(take) for take in takes])) / model.sample_rate
    return Calibration(gain, round(1000 * max(SENTENCE_GAP_S - closing_s, SHORTEST_PAUSE_S)))


def _finish(job: VitsJob) -> Samples:
    pieces = []
    while job.upcoming():
        pieces.append(job.advance().samples)
    return np.concatenate(pieces)


def _closing_silence(audio: Samples) -> int:
    level = np.abs(audio[::-1])
    return int(np.argmax(level > level.max() / 50))
