"""Exports the network as three ONNX graphs: what needs the whole segment, the flow, the decoder."""

import json
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from tts_service.engines.common.nn.carry import Tails
from tts_service.engines.common.nn.layers import Conv, Linear
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.chunked import StageShape

OPSET = 20
EXAMPLE_FRAMES = 64
"""More than either stage looks ahead."""


class _Encoder(nn.Module):
    def __init__(self, network: Vits) -> None:
        super().__init__()
        self.text_encoder = network.text_encoder
        self.duration_predictor = network.duration_predictor

    def forward(self, ids: Tensor, noise: Tensor, speaker: Tensor) -> tuple[Tensor, ...]:
        hidden, mean, deviation = self.text_encoder(ids)
        return mean, deviation, self.duration_predictor(hidden, noise, speaker)


class _Chunk(nn.Module):
    """A streaming stage with its tails as inputs and outputs."""

    def __init__(self, stage: nn.Module) -> None:
        super().__init__()
        self.stage = stage

    def forward(
        self, x: Tensor, speaker: Tensor, is_last: Tensor, *tails: Tensor
    ) -> tuple[Tensor, ...]:
        carry = Tails(tails or None, is_last)
        return self.stage(x, speaker, carry), *carry.after


@torch.no_grad()
def export_graphs(network: Vits, folder: Path) -> None:
    speaker = torch.tensor([0])
    _write(
        _Encoder(network),
        folder / "encoder.onnx",
        {
            "ids": torch.zeros(1, 16, dtype=torch.int64),
            "noise": torch.zeros(1, 16, 2),
            "speaker": speaker,
        },
        outputs=["mean", "deviation", "durations"],
    )
    frames = torch.zeros(1, EXAMPLE_FRAMES, network.text_encoder.latent_channels)
    _export_stream(_Chunk(network.flow), folder / "flow.onnx", frames, speaker)
    _export_stream(_Chunk(network.decoder), folder / "decoder.onnx", frames, speaker)


def _export_stream(chunk: _Chunk, path: Path, frames: Tensor, speaker: Tensor) -> None:
    with _counting_flops(chunk) as flops:
        whole, *_ = chunk(frames, speaker, torch.tensor(1))
    opening, *tails = chunk(frames, speaker, torch.tensor(0))
    named_tails = {f"tail_{index}": tail for index, tail in enumerate(tails)}
    _write(
        chunk,
        path,
        {"x": frames, "speaker": speaker, "is_last": torch.tensor(1), **named_tails},
        outputs=["y", *(f"next_{name}" for name in named_tails)],
    )
    rate = whole.shape[1] // EXAMPLE_FRAMES
    shape = StageShape(
        rate=rate,
        lookahead=math.ceil((whole.shape[1] - opening.shape[1]) / rate),
        flops_per_frame=sum(flops) // EXAMPLE_FRAMES,
    )
    paddings = [(tail.shape[1] // 2, tail.shape[2]) for tail in tails]
    path.with_suffix(".json").write_text(json.dumps({"shape": asdict(shape), "paddings": paddings}))


@contextmanager
def _counting_flops(module: nn.Module) -> Iterator[list[int]]:
    flops: list[int] = []

    def count(layer: Conv | Linear, _inputs: object, output: Tensor) -> None:
        flops.append(2 * layer.weight.numel() * output.shape[1])

    with ExitStack() as hooks:
        for layer in module.modules():
            if isinstance(layer, Conv | Linear):
                hooks.enter_context(layer.register_forward_hook(count))
        yield flops


def _write(
    module: nn.Module, path: Path, inputs: Mapping[str, Tensor], outputs: Sequence[str]
) -> None:
    over_time = [name for name, example in inputs.items() if example.dim() > 1] + list(outputs)
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter is deprecated, but takes a second where its successor takes many.
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {1: f"{name}_steps"} for name in over_time},
            opset_version=OPSET,
            dynamo=False,
        )
