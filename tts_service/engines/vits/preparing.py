"""The child process that prepares a voice: convert, export for a runtime, check and calibrate."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tts_service.audio.types import Samples
from tts_service.engines.common.loudness import HIGHEST_PEAK, SENTENCE_GAP_S, TARGET_RMS
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.entry import Calibration
from tts_service.engines.vits.job import VitsJob, VitsModel
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.protocol import Runtime
from tts_service.engines.vits.runtimes.registry import runtime_module
from tts_service.text.types import SpokenWord

SHORTEST_PAUSE_S = 0.1
RENDERINGS = 3


def main(
    read_checkpoint: Callable[[Path], Checkpoint],
    check: Callable[[Checkpoint, Vits, Runtime[Any]], None],
) -> None:
    """Takes a model, a runtime's name and an empty folder. On failure, stderr's last line says why.

    `check` raises if the format's own files disagree with the network, or with what it says.
    """
    torch.set_num_threads(1)  # Tracing gains nothing from more, and on a busy machine loses much.
    model, runtime_name, folder = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
    try:
        checkpoint = read_checkpoint(model)
        network = checkpoint.read_network()
        runtime = runtime_module(runtime_name).prepare(network, folder)
        check(checkpoint, network, runtime)
        calibrate(VitsModel(checkpoint, runtime), network.speakers).save(folder)
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or type(error).__name__)


def check_ids(kind: str, used: Iterable[int], count: int) -> None:
    for number in used:
        if not 0 <= number < count:
            raise ValueError(f"its config has {kind} id {number}, but it has {count} {kind}s")


def calibrate(model: VitsModel, speakers: int) -> Calibration:
    """Measure the gain and the pause that make this voice sound like the others."""

    def render(words: tuple[SpokenWord, ...]) -> list[Samples]:
        return [
            _render(model, SynthesisInput(words, seed=seed), int(speaker))
            for seed, speaker in enumerate(np.linspace(0, speakers - 1, RENDERINGS).round())
        ]

    words = model.checkpoint.sample_input.words
    sentences = render(words)
    audio = np.concatenate(sentences)
    # A voice is at its loudest in a short exclamation.
    shouts = render((*words[:2], replace(words[2], punctuation="!")))
    peak = float(np.abs(np.concatenate([audio, *shouts])).max())
    if not peak > 0:
        raise ValueError("it makes no sound")
    gain = min(TARGET_RMS / float(np.sqrt(np.mean(audio**2))), HIGHEST_PEAK / peak)
    closing = float(np.median([_closing_silence(sentence) for sentence in sentences]))
    pause_s = max(SENTENCE_GAP_S - closing / model.checkpoint.sample_rate, SHORTEST_PAUSE_S)
    return Calibration(gain, round(1000 * pause_s))


def _render(model: VitsModel, synthesis_input: SynthesisInput, speaker: int) -> Samples:
    job, chunks = VitsJob(model, synthesis_input, speaker), []
    while job.upcoming():
        chunks += model.advance([job])
    job.close()
    return np.concatenate([chunk.samples for chunk in chunks])


def _closing_silence(audio: Samples) -> int:
    level = np.abs(audio[::-1])
    return int(np.argmax(level > level.max() / 50))
