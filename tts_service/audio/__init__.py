"""Turns a voice's samples into the bytes that a client asked for."""

from tts_service.audio.encoder import Encoder
from tts_service.audio.headers import seal, seal_file
from tts_service.audio.rates import resolve_sample_rate

__all__ = ["Encoder", "resolve_sample_rate", "seal", "seal_file"]
