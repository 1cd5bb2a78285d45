"""The client's events and results: the contract's messages as frozen dataclasses.

Times count milliseconds from the start of the turn's audio. Offsets index the turn's text.
"""

from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias, TypeVar

from google.protobuf.message import Message

from onset.v1 import tts_pb2 as pb


@dataclass(frozen=True, slots=True)
class Started:
    """The first event of a turn, with its audio format. Audio is always mono."""

    encoding: str
    sample_rate_hz: int
    voice: str
    trace_id: str


@dataclass(frozen=True, slots=True)
class Phoneme:
    """One sound of a word, with its stress and length marks: "ˈiː"."""

    ipa: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True, slots=True)
class Word:
    """A word as it was written: "$1,247.50" is one word."""

    text: str
    text_start: int
    text_end: int
    start_ms: int
    end_ms: int
    phonemes: tuple[Phoneme, ...] = ()
    """Empty unless the turn asked for `phonemes`."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A sentence or clause, with the pause after it. It comes before its audio."""

    index: int
    text: str
    spoken_text: str
    text_start: int
    text_end: int
    start_ms: int
    end_ms: int
    """In a stream, zero for a voice that `sends_segment_end`."""
    steps: int
    words: tuple[Word, ...]
    """Empty for a voice without word timing."""


@dataclass(frozen=True, slots=True)
class SegmentEnd:
    """The end of a segment whose length was not known. It comes after that segment's audio."""

    index: int
    end_ms: int


@dataclass(frozen=True, slots=True)
class Audio:
    """A chunk of audio. A turn's chunks, joined, are one valid stream in its encoding."""

    data: bytes = field(repr=False)
    end_ms: int
    """How much of the turn can be played once this chunk has arrived."""


@dataclass(frozen=True, slots=True)
class Flushed:
    """The answer to a `FLUSH`: all speech for the text before it has arrived."""

    text_end: int
    audio_ms: int


@dataclass(frozen=True, slots=True)
class Finished:
    """The last event of a turn that was neither cancelled nor cut off."""

    audio_ms: int
    first_audio_ms: float
    """From the first speakable text to the first audio, on the server."""
    compute_ms: float


Event: TypeAlias = Started | Segment | SegmentEnd | Audio | Flushed | Finished


@dataclass(frozen=True, slots=True)
class Speech:
    """The result of `synthesize`: a whole turn."""

    audio: bytes = field(repr=False)
    audio_ms: int
    encoding: str
    sample_rate_hz: int
    voice: str
    trace_id: str
    segments: tuple[Segment, ...]


@dataclass(frozen=True, slots=True)
class Voice:
    """A voice that the server offers."""

    name: str
    variants: tuple[str, ...]
    """Speakers or styles, chosen as "NAME#VARIANT"."""
    languages: tuple[str, ...]
    """BCP 47 tags. Empty: any."""
    sample_rate_hz: int
    engine: str
    has_word_timing: bool
    takes_ipa: bool
    max_steps: int
    has_phoneme_timing: bool = False
    sends_segment_end: bool = False
    """It learns a segment's length only at the end, which a `SegmentEnd` then gives."""
    on_demand: bool = False
    """It is loaded by its first turn, which waits for that and for any download."""


def read_event(response: pb.StreamSynthesizeResponse) -> Event | None:
    """Converts a response. Returns None for an event that this client does not know."""
    match response.WhichOneof("event"):
        case "audio":
            return Audio(response.audio.data, response.audio.end_ms)
        case "segment":
            return _read_segment(response.segment)
        case "segment_end":
            return _read(SegmentEnd, response.segment_end)
        case "started":
            return _read(Started, response.started, encoding=_encoding(response.started))
        case "flushed":
            return _read(Flushed, response.flushed)
        case "finished":
            return _read(Finished, response.finished)
    return None


def read_speech(response: pb.SynthesizeResponse) -> Speech:
    return _read(
        Speech,
        response.info,
        audio=response.audio,
        audio_ms=response.summary.audio_ms,
        encoding=_encoding(response.info),
        segments=tuple(map(_read_segment, response.segments)),
    )


def read_voices(response: pb.ListVoicesResponse) -> list[Voice]:
    return [
        _read(Voice, voice, variants=tuple(voice.variants), languages=tuple(voice.languages))
        for voice in response.voices
    ]


def _read_segment(segment: pb.Segment) -> Segment:
    return _read(Segment, segment, words=tuple(map(_read_word, segment.words)))


def _read_word(word: pb.Word) -> Word:
    return _read(Word, word, phonemes=tuple(_read(Phoneme, each) for each in word.phonemes))


def _encoding(info: pb.TurnInfo) -> str:
    return pb.AudioEncoding.Name(info.encoding).removeprefix("AUDIO_ENCODING_").lower()


Value = TypeVar(
    "Value", Started, Phoneme, Word, Segment, SegmentEnd, Flushed, Finished, Speech, Voice
)


def _read(kind: type[Value], message: Message, **given: Any) -> Value:
    """Builds a value from the given fields, and the message's fields for the rest."""
    copied = {f.name: getattr(message, f.name) for f in fields(kind) if f.name not in given}
    return kind(**copied, **given)
