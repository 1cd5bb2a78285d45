"""Exports, checks and calibrates one Piper model. The loader runs this as a program.

On failure, the last line on stderr says what is wrong with the model.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from google.protobuf.message import DecodeError

from tts_service.engines.piper.config import PiperConfig, read_config
from tts_service.engines.piper.files import VoiceFiles
from tts_service.engines.piper.reader import read_network
from tts_service.engines.piper.tokenizer import PiperTokenizer, sample_script
from tts_service.engines.vits import store
from tts_service.engines.vits.calibration import calibrate
from tts_service.engines.vits.export import export_graphs
from tts_service.engines.vits.graphs import Graphs, Integers, Layout
from tts_service.engines.vits.job import Model
from tts_service.engines.vits.pace import Pace

LARGEST_ERROR = 0.01
"""-40 dB. Rounding gives about -90, and a layer that was missed far more."""


def prepare(files: VoiceFiles, folder: Path) -> None:
    config = read_config(files.config)
    layout = export_graphs(read_network(files.model), folder)
    _check_config(config, layout)
    graphs, tokenizer, script = (
        Graphs(folder, layout),
        PiperTokenizer(config),
        sample_script(config),
    )
    ids = tokenizer.tokenize(script.sayings[:1]).ids
    if not len(ids):
        raise ValueError("its config has no ids for the phonemes of its language")
    _check_sound(graphs, files.model, ids)
    model = Model(graphs, tokenizer, config.delivery, config.sample_rate, Pace.of(layout))
    store.seal(store.Entry(folder, layout, calibrate(model, script)))


def _check_config(config: PiperConfig, layout: Layout) -> None:
    ids = [token for tokens in config.phoneme_ids.values() for token in tokens]
    speakers = [config.default_speaker, *config.speakers.values()]
    for kind, used, count in [
        ("phoneme", ids, layout.symbols),
        ("speaker", speakers, layout.speakers),
    ]:
        for number in used:
            if not 0 <= number < count:
                raise ValueError(f"its config has {kind} id {number}, but it has {count} {kind}s")


def _check_sound(graphs: Graphs, original: Path, ids: Integers) -> None:
    """Forks of Piper add layers that the reader would not notice, so compare with the file."""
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

    prior = graphs.encode(ids, np.zeros((len(ids), 2), np.float32), speaker=0)
    frames = prior.mean.repeat(np.ceil(prior.durations).astype(int), axis=0)
    audio = graphs.decoder(0).push(graphs.flow(0).push(frames, is_last=True), is_last=True).ravel()
    allowed = LARGEST_ERROR * np.linalg.norm(expected)
    if len(audio) != len(expected) or not np.linalg.norm(audio - expected) <= allowed:
        raise ValueError("it is not the standard VITS network, or its weights are damaged")


if __name__ == "__main__":
    torch.set_num_threads(1)  # Tracing gains nothing from more, and on a busy machine loses much.
    try:
        prepare(VoiceFiles(Path(sys.argv[1])), Path(sys.argv[2]))
    except DecodeError:
        sys.exit("it is cut short, damaged or not an ONNX file")
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or type(error).__name__)
