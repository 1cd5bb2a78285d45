"""Kokoro's decoder and generator, in torch: StyleTTS 2's, Li et al. (2023), arXiv:2306.07691.

Tensors are [batch, time, channels]. The text and prosody stages stay in the ONNX file.
"""

from dataclasses import dataclass

from tts_service.engines.kokoro.conditioning import Conditioning
from tts_service.engines.kokoro.network.decoder import Decoder
from tts_service.engines.kokoro.network.generator import Generator


@dataclass(frozen=True, slots=True)
class Network:
    decoder: Decoder
    generator: Generator
    conditioning: Conditioning
