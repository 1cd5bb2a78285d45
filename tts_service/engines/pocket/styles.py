"""Turns a clip or a preset into the prefix and the gain that all of a voice's turns share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tts_service.audio.types import Samples
from tts_service.engines.common.clips import read_recording
from tts_service.engines.common.gain import gain_for
from tts_service.engines.common.profile import FieldError
from tts_service.engines.pocket.model import Model
from tts_service.engines.pocket.upstream import read_state
from tts_service.errors import SetupError

LEVELLING_S = 2.0
"""How much of a sentence sets a style's gain."""


@dataclass(frozen=True, slots=True, eq=False)
class Style:
    prefix: Tensor | None
    gain: float


def cloned_prefix(model: Model, clip: Path) -> Tensor:
    try:
        samples, sample_rate = read_recording(clip)
        gain_for(samples)  # Refuses silence.
    except ValueError as error:
        raise FieldError("clip", f"({clip}) {error}") from error
    prompt = model.encode(samples, sample_rate)
    if not prompt.any():
        raise FieldError(
            "clip", "cannot be cloned: these weights have no encoder. Use the gated ones"
        )
    return model.prefill(prompt)


def preset_prefix(model: Model, path: Path) -> Tensor:
    """The makers publish a preset as the state of each layer: [2, 1, positions, heads, size]."""
    try:
        state = read_state(path, torch.device(model.device))
        layers = [state[f"transformer.layers.{index}.self_attn"] for index in range(len(state))]
        prefix = torch.stack([each["cache"][:, 0, : int(each["offset"][0])] for each in layers])
        prefix = prefix.transpose(2, 3).float().contiguous()
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise SetupError(f"Cannot read the preset {path}: {error}.") from error
    if prefix.shape != model.backbone.cache_shape(prefix.shape[3]):
        raise SetupError(f"The preset {path} was made for another model.")
    return prefix


def levelled(model: Model, prefixes: Sequence[Tensor | None], sentence: str) -> list[Style]:
    """The model speaks at the level of its prompt, so one gain serves every sentence."""
    part, noise = model.reader.parts(sentence)[0], model.noise(seed=0, variation=1)
    streams = {at: model.begin(part, prefix, noise) for at, prefix in enumerate(prefixes)}
    takes = [np.zeros(0, np.float32)] * len(prefixes)
    while streams:
        for at, stream, samples in zip(
            [*streams], *model.advance([*streams.values()]), strict=True
        ):
            streams[at], takes[at] = stream, np.concatenate([takes[at], samples])
            if stream.is_done or len(takes[at]) >= LEVELLING_S * model.sample_rate:
                del streams[at]
    return [Style(prefix, _gain(take)) for prefix, take in zip(prefixes, takes, strict=True)]


def _gain(take: Samples) -> float:
    try:
        return gain_for(take)
    except ValueError:  # A silent take says nothing of the level.
        return 1.0
