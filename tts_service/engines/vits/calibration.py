"""Measures, once for each voice, the gain and the pause that make it sound like the others."""

from dataclasses import dataclass, replace

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.job import Model, VitsJob
from tts_service.text.types import SpokenWord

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


def calibrate(model: Model, synthesis_input: SynthesisInput) -> Calibration:
    speakers = np.linspace(0, model.graphs.layout.speakers - 1, RENDERINGS).round()

    def render(spoken_words: tuple[SpokenWord, ...]) -> list[Samples]:
        return [
            _finish(VitsJob(model, SynthesisInput(spoken_words, seed=seed), int(speaker)))
            for seed, speaker in enumerate(speakers)
        ]

    takes = render(synthesis_input.words)
    audio = np.concatenate(takes)
    # A voice is at its loudest in a short exclamation.
    shouts = render(
        (
            *synthesis_input.words[:2],
            replace(synthesis_input.words[2], punctuation="!"),
        )
    )
    peak = float(np.abs(np.concatenate([audio, *shouts])).max())
    if not peak > 0:
        raise ValueError("it makes no sound")
    gain = min(TARGET_RMS / float(np.sqrt(np.mean(audio**2))), HIGHEST_PEAK / peak)
    closing_s = float(np.median([_closing_silence(take) for take in takes])) / model.sample_rate
    return Calibration(gain, round(1000 * max(SENTENCE_GAP_S - closing_s, SHORTEST_PAUSE_S)))


def _finish(job: VitsJob) -> Samples:
    chunks = []
    while job.upcoming():
        chunks.append(job.advance().samples)
    return np.concatenate(chunks)


def _closing_silence(audio: Samples) -> int:
    level = np.abs(audio[::-1])
    return int(np.argmax(level > level.max() / 50))
