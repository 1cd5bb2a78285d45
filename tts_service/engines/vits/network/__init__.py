"""The VITS network for inference, after Kim, Kong and Son (2021), arXiv:2106.06103.

Layers take their sizes from their weights, so a checkpoint format needs only a `convert` module
that builds a `Vits`.
"""

from dataclasses import dataclass

from tts_service.engines.vits.network.decoder import Decoder
from tts_service.engines.vits.network.durations import DurationPredictor
from tts_service.engines.vits.network.flow import Flow
from tts_service.engines.vits.network.text import TextEncoder


@dataclass(frozen=True, slots=True)
class Vits:
    text_encoder: TextEncoder
    duration_predictor: DurationPredictor
    flow: Flow
    decoder: Decoder
    speakers: int

    @property
    def symbols(self) -> int:
        return len(self.text_encoder.embedding)
