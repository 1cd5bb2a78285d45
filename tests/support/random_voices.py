"""Small Piper voices with random weights, for the kinds that tests cannot download.

Piper's own training code builds and exports them, so the files are the real thing in all but
sound. They are kept between runs, since each takes seconds to make.
"""

import hashlib
import json
import warnings
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from piper.phoneme_ids import DEFAULT_PHONEME_ID_MAP

_RECIPE = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
FOLDER = Path(__file__).parents[2] / ".pytest_cache" / "random-voices" / _RECIPE


@dataclass(frozen=True)
class Kind:
    """Piper's layers for each quality level, with far fewer channels."""

    sample_rate: int = 22_050
    channels: int = 32
    resblock: str = "2"
    block_kernels: tuple = (3, 5, 7)
    block_dilations: tuple = ((1, 2), (2, 6), (3, 12))
    rates: tuple = (8, 8, 4)
    rate_kernels: tuple = (16, 16, 8)
    speakers: int = 1
    is_old: bool = False
    """Nodes have numbers for names, weights that are equal are stored once, and Exp is folded."""


KINDS = {
    "x_low": Kind(sample_rate=16_000, channels=24, is_old=True),
    "high": Kind(
        resblock="1",
        block_kernels=(3, 7, 11),
        block_dilations=((1, 3, 5),) * 3,
        rates=(8, 8, 2, 2),
        rate_kernels=(16, 16, 4, 4),
    ),
    "speakers": Kind(speakers=4),
}
SPEAKERS = {"ada": 0, "2": 1, "bo": 3}
"""Speaker 1 has a name that looks like an id, and speaker 2 has none."""


def random_voice(kind):
    """The path of the model, with its config beside it. `kind` is a key of KINDS."""
    model = FOLDER / f"{kind}.onnx"
    config = Path(f"{model}.json")
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{model}.lock"):
        if not config.exists():
            _export(KINDS[kind], model)
            config.write_text(json.dumps(_config(KINDS[kind])))
    return model


def with_config(model, folder, **changes):
    """The same model in another folder, with some of its config replaced."""
    copy = folder / model.name
    copy.symlink_to(model)
    fields = json.loads(Path(f"{model}.json").read_text())
    Path(f"{copy}.json").write_text(json.dumps(fields | changes))
    return copy


def _config(kind):
    return {
        "audio": {"sample_rate": kind.sample_rate},
        "espeak": {"voice": "en-us"},
        "inference": {"noise_scale": 0.667, "length_scale": 1.1, "noise_w": 0.8},
        "phoneme_id_map": DEFAULT_PHONEME_ID_MAP,
        "num_symbols": 256,
        "num_speakers": kind.speakers,
        "speaker_id_map": SPEAKERS if kind.speakers > 1 else {},
        "default_speaker_id": kind.speakers - 1,
    }


def _export(kind, path):
    import torch

    network = random_network(kind)

    def speak(ids, lengths, scales, sid=None):
        audio, *_ = network.infer(ids, lengths, sid, scales[0], scales[1], scales[2])
        return audio.unsqueeze(1)

    network.forward = speak
    speaker = torch.tensor([0]) if kind.speakers > 1 else None
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.randint(100, (1, 20)), torch.tensor([20]), torch.ones(3), speaker),
            path,
            input_names=["input", "input_lengths", "scales", "sid"],
            output_names=["output"],
            dynamic_axes={"input": {1: "phonemes"}, "output": {3: "time"}},
            opset_version=15,
            dynamo=False,
        )
    if kind.is_old:
        _age(path)


def random_network(kind):
    import torch

    with warnings.catch_warnings(action="ignore"):
        from piper.train.vits.models import SynthesizerTrn

        torch.manual_seed(0)
        network = SynthesizerTrn(
            n_vocab=256,
            spec_channels=8,
            segment_size=8,
            inter_channels=kind.channels,
            hidden_channels=kind.channels,
            filter_channels=2 * kind.channels,
            n_heads=2,
            n_layers=2,
            kernel_size=3,
            p_dropout=0,
            resblock=kind.resblock,
            resblock_kernel_sizes=kind.block_kernels,
            resblock_dilation_sizes=kind.block_dilations,
            upsample_rates=kind.rates,
            upsample_initial_channel=64,
            upsample_kernel_sizes=kind.rate_kernels,
            n_speakers=kind.speakers,
            gin_channels=16 if kind.speakers > 1 else 0,
        ).eval()
        network.dec.remove_weight_norm()
    for name, weight in network.named_parameters():
        # Many layers start as zeros or ones, which would hide a mistake in reading them.
        if not (kind.is_old and name.endswith(".beta")):
            weight.data += 0.05 * torch.randn_like(weight)
        # Biases would drown the decoder's input in a constant hum.
        if name.startswith("dec.") and name.endswith(".bias"):
            weight.data *= 0.05
    return network


def _age(path):
    import numpy as np
    import onnx
    from onnx import numpy_helper

    model = onnx.load(path)
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    (exp,) = (node for node in graph.node if node.op_type == "Exp" and node.input[0] in stored)
    folded = np.exp(numpy_helper.to_array(stored[exp.input[0]]))
    graph.initializer.append(numpy_helper.from_array(folded, exp.output[0]))
    graph.initializer.remove(stored[exp.input[0]])
    graph.node.remove(exp)
    numbers = {}
    for index, node in enumerate(graph.node):
        node.name = f"{node.op_type}_{index}"
        for names in (node.input, node.output):
            names[:] = [
                numbers.setdefault(name, str(len(numbers))) if "/" in name else name
                for name in names
            ]
    graph.initializer[-1].name = numbers[graph.initializer[-1].name]
    onnx.save(model, path)
