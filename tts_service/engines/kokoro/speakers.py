"""Kokoro's speakers, and blends of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tts_service.engines.blends import parse_blend
from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.tokens import Tokenizer


@dataclass(frozen=True, slots=True)
class Speaker:
    tokenizer: Tokenizer
    styles: Floats
    """A row for each count of tokens, from one."""
    gain: float
    is_fitted: bool
    """Whether the fit covers it, so that it can stream."""


class Blend:
    """One speaker or more, each with a share. It has the accent of the first."""

    def __init__(self, variant: str, speakers: Mapping[str, Speaker]) -> None:
        shares = parse_blend(variant, speakers)
        self._parts = [(speakers[name], share) for name, share in shares.items()]
        self.tokenizer = self._parts[0][0].tokenizer
        self.gain = math.prod(speaker.gain**share for speaker, share in self._parts)
        self.is_fitted = all(speaker.is_fitted for speaker, _ in self._parts)

    def style(self, tokens: int) -> Floats:
        rows = [speaker.styles[tokens - 1] * share for speaker, share in self._parts]
        style: Floats = np.sum(rows, axis=0)
        return style
