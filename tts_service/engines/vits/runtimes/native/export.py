"""Lowers the network to three programs: what needs the whole segment, the flow, the decoder."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch import nn

from tts_service.engines.common.nn.lowering import Rule, Symbol, SymbolicCarry, symbolic
from tts_service.engines.vits.network import Vits, decoder, durations, text
from tts_service.kernels.graph import Node, compile_program
from tts_service.kernels.ops import Activation, Kind, Op, padded


def export_programs(network: Vits, folder: Path) -> None:
    """The embedding stays a table, in which the runtime looks each token up."""
    embedding = network.text_encoder.embedding.numpy()
    np.save(folder / "embedding.npy", embedding)

    tokens, noise = Symbol.input(embedding.shape[1]), Symbol.input(2)
    hidden, mean, deviation = symbolic(network.text_encoder, VITS_RULES).transform(tokens)
    frames = symbolic(network.duration_predictor, VITS_RULES)(hidden, noise, speaker=None)
    outputs = [mean.node, deviation.node, frames.node]
    compile_program([tokens.node, noise.node], outputs).save(folder / "encoder.program")

    for name, stage in (("flow", network.flow), ("decoder", network.decoder)):
        x = Symbol.input(network.text_encoder.latent_channels)
        y = symbolic(stage, VITS_RULES)(x, speaker=None, carry=SymbolicCarry())
        compile_program([x.node], [y.node]).save(folder / f"{name}.program")


def _attention(layer: text.RelativeAttention, x: Symbol, *_masks: None) -> Symbol:
    # Each head is padded to whole groups of channels, by the projections around it.
    size, room = layer.head_size, padded(layer.head_size)
    spacing = np.kron(np.eye(layer.heads), np.eye(room, size))
    sources = [
        x.convolved((spacing @ part.weight.numpy().T)[:, :, None], spacing @ part.bias.numpy()).node
        for part in (layer.query, layer.key, layer.value)
    ]
    nearby = np.stack([layer.nearby_keys.T, layer.nearby_values]) @ np.eye(size, room)
    op = Op(Kind.ATTENTION, len(spacing), taps=nearby.shape[1], heads=layer.heads)
    mixed = Symbol(Node(op, tuple(sources), weight=nearby))
    weight = layer.output.weight.numpy().T @ spacing.T
    return mixed.convolved(weight[:, :, None], layer.output.bias.numpy())


def _spline(layer: durations.InverseSpline, y: Symbol, knots: Symbol) -> Symbol:
    op = Op(Kind.SPLINE, 1, bins=layer.bins, scale=layer.scale, bound=durations.SPLINE_BOUND)
    return Symbol(Node(op, (y.node, knots.node)))


def _output(layer: decoder.Output, x: Symbol, _carry: SymbolicCarry) -> Symbol:
    activated = Symbol(x.node, decoder.OUTPUT_LEAK)
    weight, bias = layer.weight.numpy().T, layer.bias.numpy()
    return activated.convolved(weight, bias, Kind.MIXDOWN, activation=Activation.TANH)


VITS_RULES: Mapping[type[nn.Module], Rule] = {
    text.Band: lambda _layer, _x: (None, None),
    text.RelativeAttention: _attention,
    durations.InverseSpline: _spline,
    decoder.Output: _output,
}
