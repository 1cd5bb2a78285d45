"""Exports, checks and calibrates one Piper model. The loader runs this as a program."""

from itertools import chain
from pathlib import Path

import numpy as np
import onnxruntime
from google.protobuf.message import DecodeError

from tts_service.engines.vits import preparing
from tts_service.engines.vits.formats.piper.config import read_config
from tts_service.engines.vits.formats.piper.convert import read_network
from tts_service.engines.vits.formats.piper.files import VoiceFiles
from tts_service.engines.vits.formats.piper.loader import read_checkpoint
from tts_service.engines.vits.runtimes.onnx.export import export_graphs
from tts_service.engines.vits.runtimes.onnx.graphs import Graphs, Integers

LARGEST_ERROR = 0.01
"""-40 dB. Rounding gives about -90, and a layer that was missed far more."""


def prepare(model: Path, folder: Path) -> None:
    files = VoiceFiles(model)
    config, checkpoint = read_config(files.config), read_checkpoint(files)
    try:
        layout = export_graphs(read_network(model), folder)
    except DecodeError as error:
        raise ValueError("it is cut short, damaged or not an ONNX file") from error
    speakers = [config.default_speaker, *config.speakers.values()]
    preparing.check_ids("phoneme", chain(*config.phoneme_ids.values()), layout.symbols)
    preparing.check_ids("speaker", speakers, layout.speakers)
    ids = checkpoint.tokenizer.tokenize(checkpoint.sample_input.words[:1]).ids
    if not len(ids):
        raise ValueError("its config has no ids for the phonemes of its language")
    graphs = Graphs(folder, layout)
    _check_sound(graphs, model, ids)
    preparing.finish(checkpoint, graphs, folder)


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
    preparing.main(prepare)
