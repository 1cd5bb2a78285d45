"""Prepares one Piper model. The loader runs this as a program."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Integers
from tts_service.engines.vits import preparing
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.formats.piper.config import read_config
from tts_service.engines.vits.formats.piper.files import VoiceFiles
from tts_service.engines.vits.formats.piper.loader import read_checkpoint
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.protocol import Runtime
from tts_service.engines.vits.segment import EncoderInput, Frames, pooled_noise

LARGEST_ERROR = 0.01
"""-40 dB. Rounding gives about -90, and a layer that was missed far more."""


def check(checkpoint: Checkpoint, network: Vits, runtime: Runtime[Any]) -> None:
    config = read_config(VoiceFiles(checkpoint.model).config)
    speakers = [config.default_speaker, *config.speakers.values()]
    preparing.check_ids("phoneme", chain(*config.phoneme_ids.values()), network.symbols)
    preparing.check_ids("speaker", speakers, network.speakers)
    ids = checkpoint.tokenizer.tokenize(checkpoint.sample_input.words[:1]).ids
    if not len(ids):
        raise ValueError("its config has no ids for the phonemes of its language")
    _check_sound(runtime, checkpoint.model, ids)


def _check_sound(runtime: Runtime[Any], original: Path, ids: Integers) -> None:
    """Compare with the file itself: forks of Piper add layers that conversion would not notice."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(original, options, providers=["CPUExecutionProvider"])
    inputs = {
        "input": ids[None],
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([0, 1, 0], np.float32),
        "sid": np.array([0]),
    }
    wanted = {given.name: inputs.get(given.name) for given in session.get_inputs()}
    expected = session.run(None, wanted)[0].ravel()

    (prior,) = runtime.encode([EncoderInput(ids, np.zeros((len(ids), 2), np.float32), speaker=0)])
    token_ends = np.ceil(prior.durations).astype(np.int64).cumsum()
    frames = Frames(prior, token_ends, pooled_noise, noise_scale=0)
    stream = runtime.open(frames, speaker=0)
    chunks: list[Samples] = []
    while stream.upcoming():
        chunks += runtime.render([stream])
    audio = np.concatenate(chunks)
    allowed = LARGEST_ERROR * np.linalg.norm(expected)
    if len(audio) != len(expected) or not np.linalg.norm(audio - expected) <= allowed:
        raise ValueError("it is not the standard VITS network, or its weights are damaged")


if __name__ == "__main__":
    preparing.main(lambda model: read_checkpoint(VoiceFiles(model)), check)
