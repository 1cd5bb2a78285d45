"""Builds the VITS network from the weights in a Piper ONNX file."""

from pathlib import Path

import torch
from google.protobuf.message import DecodeError
from torch import Tensor

from tts_service.engines.common.nn.layers import Norm, SpeakerBias, Upsample
from tts_service.engines.common.nn.onnx_weights import Weights
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.network.decoder import (
    LEAK,
    Decoder,
    Residual,
    ResidualBlock,
    Stage,
)
from tts_service.engines.vits.network.durations import (
    DurationPredictor,
    SeparableLayer,
    SplineCoupling,
)
from tts_service.engines.vits.network.flow import CouplingWeights, Flow, GateWeights
from tts_service.engines.vits.network.text import EncoderLayer, RelativeAttention, TextEncoder


def read_network(path: Path) -> Vits:
    try:
        weights = Weights(path)
    except DecodeError as error:
        raise ValueError("it is cut short, damaged or not an ONNX file") from error
    speakers = _speaker_embeddings(weights)
    return Vits(
        _text_encoder(weights),
        _duration_predictor(weights, speakers),
        _flow(weights, speakers),
        _decoder(weights, speakers),
        speakers=1 if speakers is None else len(speakers),
    )


def _speaker_embeddings(weights: Weights) -> Tensor | None:
    table = weights.table(indexed_by="sid")
    if table is None and weights.has("dec.cond"):
        # One speaker of a multi-speaker network was fixed when it was exported.
        return weights.constant_input("dec.cond").reshape(1, -1)
    return table


def _text_encoder(weights: Weights) -> TextEncoder:
    def layer(index: int) -> EncoderLayer:
        attention = f"enc_p.encoder.attn_layers.{index}"
        return EncoderLayer(
            RelativeAttention(
                query=weights.kernel(f"{attention}.conv_q"),
                key=weights.kernel(f"{attention}.conv_k"),
                value=weights.kernel(f"{attention}.conv_v"),
                output=weights.kernel(f"{attention}.conv_o"),
                nearby_keys=weights.tensor(f"{attention}.emb_rel_k").squeeze(0),
                nearby_values=weights.tensor(f"{attention}.emb_rel_v").squeeze(0),
            ),
            _norm(weights, f"enc_p.encoder.norm_layers_1.{index}"),
            weights.kernel(f"enc_p.encoder.ffn_layers.{index}.conv_1"),
            weights.kernel(f"enc_p.encoder.ffn_layers.{index}.conv_2"),
            _norm(weights, f"enc_p.encoder.norm_layers_2.{index}"),
        )

    embedding = weights.table(indexed_by="input")
    if embedding is None:
        raise ValueError("it has no phoneme embedding")
    layers = [layer(index) for index in weights.indexes("enc_p.encoder.attn_layers.{}.conv_q")]
    return TextEncoder(embedding, layers, weights.kernel("enc_p.proj"))


def _duration_predictor(weights: Weights, speakers: Tensor | None) -> DurationPredictor:
    def layers(name: str) -> list[SeparableLayer]:
        return [
            SeparableLayer(
                weights.kernel(f"{name}.convs_sep.{index}"),
                _norm(weights, f"{name}.norms_1.{index}"),
                weights.kernel(f"{name}.convs_1x1.{index}"),
                _norm(weights, f"{name}.norms_2.{index}"),
            )
            for index in weights.indexes(name + ".convs_sep.{}")
        ]

    # Flow 0 is the shift and scale, even ones are flips, and 1 is used only in training.
    couplings = [
        SplineCoupling(
            weights.kernel(f"dp.flows.{index}.pre"),
            layers(f"dp.flows.{index}.convs"),
            weights.kernel(f"dp.flows.{index}.proj"),
        )
        for index in reversed(weights.indexes("dp.flows.{}.pre", start=3, step=2))
    ]
    pre = weights.kernel("dp.pre")
    return DurationPredictor(
        pre,
        SpeakerBias(_speaker_table(weights, "dp.cond", speakers, len(pre.bias))),
        layers("dp.convs"),
        weights.kernel("dp.proj"),
        couplings,
        shift=weights.tensor("dp.flows.0.m").flatten()[0],
        scale=weights.factor_after("dp.flows.0.m").flatten()[0],
    )


def _flow(weights: Weights, speakers: Tensor | None) -> Flow:
    def coupling(name: str) -> CouplingWeights:
        indexes = weights.indexes(name + ".enc.in_layers.{}")
        convs = [weights.kernel(f"{name}.enc.in_layers.{index}") for index in indexes]
        channels = sum(len(conv.bias) for conv in convs)
        table = _speaker_table(weights, f"{name}.enc.cond_layer", speakers, channels)
        gates = [
            GateWeights(conv, SpeakerBias(bias), weights.kernel(f"{name}.enc.res_skip_layers.{i}"))
            for i, conv, bias in zip(indexes, convs, table.chunk(len(convs), dim=1), strict=True)
        ]
        return CouplingWeights(weights.kernel(f"{name}.pre"), gates, weights.kernel(f"{name}.post"))

    indexes = weights.indexes("flow.flows.{}.pre", step=2)
    return Flow([coupling(f"flow.flows.{index}") for index in reversed(indexes)])


def _decoder(weights: Weights, speakers: Tensor | None) -> Decoder:
    # High voices have HiFi-GAN's residuals of two convolutions, the others those of one.
    groups = ["convs1", "convs2"] if weights.has("dec.resblocks.0.convs1.0") else ["convs"]

    def block(name: str) -> ResidualBlock:
        return ResidualBlock(
            [
                Residual(*(weights.kernel(f"{name}.{group}.{index}") for group in groups))
                for index in weights.indexes(f"{name}.{groups[0]}.{{}}")
            ]
        )

    upsamples = [
        Upsample(
            weights.kernel(f"dec.ups.{index}"), weights.setting(f"dec.ups.{index}", "strides"), LEAK
        )
        for index in weights.indexes("dec.ups.{}")
    ]
    blocks = [
        block(f"dec.resblocks.{index}")
        for index in weights.indexes(f"dec.resblocks.{{}}.{groups[0]}.0")
    ]
    each = len(blocks) // len(upsamples)
    pre = weights.kernel("dec.conv_pre")
    return Decoder(
        pre,
        SpeakerBias(_speaker_table(weights, "dec.cond", speakers, len(pre.bias))),
        [Stage(up, blocks[i * each : (i + 1) * each]) for i, up in enumerate(upsamples)],
        weights.kernel("dec.conv_post"),
    )


def _norm(weights: Weights, name: str) -> Norm:
    return Norm(weights.tensor(f"{name}.gamma"), weights.tensor(f"{name}.beta"))


def _speaker_table(weights: Weights, layer: str, speakers: Tensor | None, channels: int) -> Tensor:
    return torch.zeros(1, channels) if speakers is None else weights.kernel(layer).project(speakers)
