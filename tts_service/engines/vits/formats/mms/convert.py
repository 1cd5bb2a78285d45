"""Builds the VITS network from a checkpoint of transformers' `VitsModel`."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from tts_service.engines.common.nn.layers import SpeakerBias, Upsample
from tts_service.engines.vits.formats.mms.config import WEIGHTS, NetworkConfig, read_network_config
from tts_service.engines.vits.formats.mms.weights import Weights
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


def read_network(folder: Path) -> Vits:
    config, weights = read_network_config(folder), Weights(folder / WEIGHTS)
    speakers = weights.tensor("embed_speaker.weight") if config.speakers > 1 else None
    if speakers is not None and len(speakers) != config.speakers:
        raise ValueError(f"its num_speakers is {config.speakers}, but it has {len(speakers)}")
    return Vits(
        _text_encoder(weights),
        _duration_predictor(weights, speakers),
        _flow(weights, speakers),
        _decoder(weights, speakers, config),
        config.speakers,
    )


def _text_encoder(weights: Weights) -> TextEncoder:
    def layer(name: str) -> EncoderLayer:
        return EncoderLayer(
            RelativeAttention(
                query=weights.kernel(f"{name}.attention.q_proj"),
                key=weights.kernel(f"{name}.attention.k_proj"),
                value=weights.kernel(f"{name}.attention.v_proj"),
                output=weights.kernel(f"{name}.attention.out_proj"),
                nearby_keys=weights.tensor(f"{name}.attention.emb_rel_k").squeeze(0),
                nearby_values=weights.tensor(f"{name}.attention.emb_rel_v").squeeze(0),
            ),
            weights.norm(f"{name}.layer_norm"),
            weights.kernel(f"{name}.feed_forward.conv_1"),
            weights.kernel(f"{name}.feed_forward.conv_2"),
            weights.norm(f"{name}.final_layer_norm"),
        )

    return TextEncoder(
        weights.tensor("text_encoder.embed_tokens.weight"),
        [layer(name) for name in weights.members("text_encoder.encoder.layers")],
        weights.kernel("text_encoder.project"),
    )


def _duration_predictor(weights: Weights, speakers: Tensor | None) -> DurationPredictor:
    def layers(name: str) -> list[SeparableLayer]:
        channels, _, taps = weights.kernel(f"{name}.convs_dilated.0").weight.shape
        return [
            SeparableLayer(
                weights.kernel(over_time, dilation=taps**index, groups=channels),
                weights.norm(f"{name}.norms_1.{index}"),
                weights.kernel(f"{name}.convs_pointwise.{index}"),
                weights.norm(f"{name}.norms_2.{index}"),
            )
            for index, over_time in enumerate(weights.members(f"{name}.convs_dilated"))
        ]

    # Flow 0 is the shift and scale, and 1 is used only in training.
    couplings = [
        SplineCoupling(
            weights.kernel(f"{name}.conv_pre"),
            layers(f"{name}.conv_dds"),
            weights.kernel(f"{name}.conv_proj"),
        )
        for name in reversed(weights.members("duration_predictor.flows", start=2))
    ]
    pre = weights.kernel("duration_predictor.conv_pre")
    return DurationPredictor(
        pre,
        SpeakerBias(_speaker_table(weights, "duration_predictor.cond", speakers, len(pre.bias))),
        layers("duration_predictor.conv_dds"),
        weights.kernel("duration_predictor.conv_proj"),
        couplings,
        shift=weights.tensor("duration_predictor.flows.0.translate")[0, 0],
        scale=torch.exp(-weights.tensor("duration_predictor.flows.0.log_scale")[0, 0]),
    )


def _flow(weights: Weights, speakers: Tensor | None) -> Flow:
    def coupling(name: str) -> CouplingWeights:
        convs = list(map(weights.kernel, weights.members(f"{name}.wavenet.in_layers")))
        outputs = map(weights.kernel, weights.members(f"{name}.wavenet.res_skip_layers"))
        channels = sum(len(conv.bias) for conv in convs)
        table = _speaker_table(weights, f"{name}.wavenet.cond_layer", speakers, channels)
        biases = map(SpeakerBias, table.chunk(len(convs), dim=1))
        return CouplingWeights(
            weights.kernel(f"{name}.conv_pre"),
            [GateWeights(*gate) for gate in zip(convs, biases, outputs, strict=True)],
            weights.kernel(f"{name}.conv_post"),
        )

    return Flow([coupling(name) for name in reversed(weights.members("flow.flows"))])


def _decoder(weights: Weights, speakers: Tensor | None, config: NetworkConfig) -> Decoder:
    def block(name: str, dilations: Sequence[int]) -> ResidualBlock:
        return ResidualBlock(
            [
                Residual(
                    weights.kernel(f"{name}.convs1.{index}", dilation),
                    weights.kernel(f"{name}.convs2.{index}"),
                )
                for index, dilation in enumerate(dilations)
            ]
        )

    def stage(index: int, rate: int) -> Stage:
        blocks = enumerate(config.block_dilations, start=index * len(config.block_dilations))
        return Stage(
            Upsample(weights.kernel(f"decoder.upsampler.{index}"), rate, LEAK),
            [block(f"decoder.resblocks.{number}", dilations) for number, dilations in blocks],
        )

    pre = weights.kernel("decoder.conv_pre")
    return Decoder(
        pre,
        SpeakerBias(_speaker_table(weights, "decoder.cond", speakers, len(pre.bias))),
        [stage(index, rate) for index, rate in enumerate(config.upsample_rates)],
        weights.kernel("decoder.conv_post"),
    )


def _speaker_table(weights: Weights, layer: str, speakers: Tensor | None, channels: int) -> Tensor:
    return torch.zeros(1, channels) if speakers is None else weights.kernel(layer).project(speakers)
