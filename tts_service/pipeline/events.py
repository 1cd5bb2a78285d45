"""The events of a turn. The contract documents each field."""

from dataclasses import dataclass
from typing import TypeAlias

from tts_service.audio.types import Encoding
from tts_service.text.types import TextSegment, WrittenWord


@dataclass(frozen=True, slots=True)
class Started:
    voice: str
    encoding: Encoding
    sample_rate: int
    trace_id: str


@dataclass(frozen=True, slots=True)
class TimedPhoneme:
    ipa: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True, slots=True)
class TimedWord:
    word: WrittenWord
    start_ms: int
    end_ms: int
    phonemes: tuple[TimedPhoneme, ...] = ()


@dataclass(frozen=True, slots=True)
class Segment:
    index: int
    text_segment: TextSegment
    start_ms: int
    end_ms: int
    steps: int
    words: tuple[TimedWord, ...]


@dataclass(frozen=True, slots=True)
class SegmentEnd:
    index: int
    end_ms: int


@dataclass(frozen=True, slots=True)
class Audio:
    data: bytes
    end_ms: int


@dataclass(frozen=True, slots=True)
class Flushed:
    text_end: int
    audio_ms: int


@dataclass(frozen=True, slots=True)
class Finished:
    audio_ms: int
    first_audio_ms: float
    compute_ms: float


Event: TypeAlias = Started | Segment | SegmentEnd | Audio | Flushed | Finished
