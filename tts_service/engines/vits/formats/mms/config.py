"""The JSON files of a checkpoint. A missing setting has the default that transformers gives it."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from babel.core import get_global

from tts_service.engines.vits.segment import Scales
from tts_service.errors import SetupError

WEIGHTS = "model.safetensors"
FILES = ("config.json", "tokenizer_config.json", "vocab.json", WEIGHTS)

_FIXED = {
    "use_stochastic_duration_prediction": True,
    "hidden_act": "relu",
    "layer_norm_eps": 1e-5,
    "leaky_relu_slope": 0.1,
    "depth_separable_channels": 2,
    "duration_predictor_tail_bound": 5.0,
    "wavenet_dilation_rate": 1,
}
"""Our network has these built in. They are the defaults, which MMS keeps."""

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class NetworkConfig:
    """What the weights themselves do not tell."""

    sample_rate: int
    speakers: int
    upsample_rates: Sequence[int]
    block_dilations: Sequence[Sequence[int]]
    scales: Scales


@dataclass(frozen=True, slots=True)
class TextConfig:
    vocabulary: Mapping[str, int]
    language: str
    """A BCP 47 tag, or nothing if the checkpoint does not say."""
    adds_blanks: bool
    reads_phonemes: bool
    is_romanized: bool


def read_network_config(folder: Path) -> NetworkConfig:
    return _read(folder / "config.json", _network_config)


def read_text_config(folder: Path) -> TextConfig:
    vocabulary = _read(folder / "vocab.json", lambda ids: {s: int(n) for s, n in ids.items()})

    def parse(fields: dict[str, Any]) -> TextConfig:
        reads_phonemes = bool(fields.get("phonemize", True))
        return TextConfig(
            vocabulary,
            # transformers phonemizes as American English, whatever the language is said to be.
            language="en-US" if reads_phonemes else language_tag(fields.get("language") or ""),
            adds_blanks=bool(fields.get("add_blank", True)),
            reads_phonemes=reads_phonemes,
            is_romanized=bool(fields.get("is_uroman")),
        )

    return _read(folder / "tokenizer_config.json", parse)


def language_tag(name: str) -> str:
    """From ISO 639-3, with whatever MMS adds to it: "deu" is "de", "azj-script_latin" is "az"."""
    code = name.lower().partition("-")[0]
    return str(get_global("language_aliases").get(code, code)).replace("_", "-")


def _read(path: Path, parse: Callable[[dict[str, Any]], _T]) -> _T:
    try:
        return parse(json.loads(path.read_bytes()))
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise SetupError(f"Cannot use {path}: {error}.") from error


def _network_config(fields: dict[str, Any]) -> NetworkConfig:
    if fields.get("model_type") != "vits":
        raise ValueError(f"its model_type is {fields.get('model_type')!r}, not 'vits'")
    rates = [int(rate) for rate in fields.get("upsample_rates", (8, 8, 2, 2))]
    _check_supported(fields, rates)
    dilations = fields.get("resblock_dilation_sizes", [(1, 3, 5)] * 3)

    def number(name: str, default: float, least: float) -> float:
        if not least <= (value := float(fields.get(name, default))) < math.inf:
            raise ValueError(f"its {name} must be at least {least}")
        return value

    return NetworkConfig(
        sample_rate=int(number("sampling_rate", 16_000, least=4000)),
        speakers=max(int(fields.get("num_speakers", 1)), 1),
        upsample_rates=rates,
        block_dilations=[[int(dilation) for dilation in block] for block in dilations],
        scales=Scales(
            length_scale=1 / number("speaking_rate", 1.0, least=0.01),
            frame_noise=number("noise_scale", 0.667, least=0),
            duration_noise=number("noise_scale_duration", 0.8, least=0),
        ),
    )


def _check_supported(fields: dict[str, Any], rates: Sequence[int]) -> None:
    def require(name: str, wanted: str, holds: Callable[[Any], object]) -> None:
        if name in fields and not holds(fields[name]):
            raise ValueError(f"its {name} is {json.dumps(fields[name])}, and must be {wanted}")

    def fit_the_rates(kernels: Sequence[int]) -> bool:
        return len(kernels) == len(rates) and all(
            rate > 0 and kernel % rate == 0 and (kernel - rate) % 2 == 0
            for kernel, rate in zip(kernels, rates, strict=True)
        )

    for name, value in _FIXED.items():
        require(name, json.dumps(value), [value].__contains__)
    for name in ("ffn_kernel_size", "wavenet_kernel_size", "duration_predictor_kernel_size"):
        require(name, "odd", lambda size: size % 2)
    require("resblock_kernel_sizes", "odd", lambda sizes: all(size % 2 for size in sizes))
    require("prior_encoder_num_flows", "even", lambda flows: flows and flows % 2 == 0)
    require("window_size", "at least 1", bool)
    require("upsample_kernel_sizes", "multiples of the rates, and as odd or even", fit_the_rates)
