"""The settings of one turn."""

import math
from dataclasses import dataclass

from tts_service.audio.types import Encoding
from tts_service.scheduler.request import Ordering
from tts_service.text.lexicon import NO_PRONUNCIATIONS, PronunciationIndex
from tts_service.text.types import Pronunciation, TextFormat

SLOWEST, FASTEST = 0.25, 4.0
"""The range of speeds."""


@dataclass(frozen=True, slots=True)
class TurnConfig:
    """A checked `SynthesisConfig`, with its defaults resolved."""

    variant: str
    language: str
    encoding: Encoding
    sample_rate: int
    speed: float
    seed: int | None
    variation: float
    text_format: TextFormat
    steps: int
    """Zero: the scheduler chooses."""
    is_batch: bool
    max_lead_ms: int
    ordering: Ordering | None
    idle_flush_ms: int
    sentence_pause_ms: int
    pronunciations: tuple[Pronunciation, ...]
    start_delay_ms: int
    owner: str
    """The name of the caller's API key, to which its cached audio is private."""
    phonemes: bool = False
    operator_pronunciations: PronunciationIndex = NO_PRONUNCIATIONS
    """As they stood when the turn began."""
    max_wait_ms: int = 0
    timeout_s: float = math.inf
    """The time that the call had left when the turn began."""
    unary_characters: int = 0
    """The length of a unary call's text. Zero for a stream."""
