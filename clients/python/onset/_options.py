"""The keyword options of a turn, which are the fields of the contract's SynthesisConfig."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypedDict

from onset.transport.rpc import Metadata, ordering_metadata
from onset.v1 import tts_pb2 as pb


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """How to say a word or phrase: as other words, or in IPA."""

    written: str
    spoken: str | None = None
    ipa: str | None = None
    match_case: bool = False

    def __post_init__(self) -> None:
        if (self.spoken is None) == (self.ipa is None):
            raise ValueError(f"give the pronunciation of {self.written!r} either spoken or ipa")


@dataclass(frozen=True, slots=True)
class Ordering:
    """A turn's place, from zero, among turns that are synthesized together and sent in order."""

    key: str
    index: int


class Options(TypedDict, total=False):
    """A turn's options. One that is left out or None has the server's default."""

    voice: str | None
    """A name from `voices()`, or "NAME#VARIANT"."""
    language: str | None
    """A BCP 47 tag that the voice speaks. Its region decides how dates are read."""
    encoding: Literal["pcm_s16le", "wav", "mulaw", "alaw", "ogg_opus", "mp3", "flac", "aac"] | None
    sample_rate_hz: int | None
    """From 8000 to 48000."""
    speed: float | None
    """From 0.25 to 4."""
    seed: int | None
    """The same seed, text and options give the same speech."""
    variation: float | None
    """Scales the voice's randomness, from 0 to 2."""
    text_format: Literal["written", "verbatim", "ssml"] | None
    steps: int | None
    """Fixes the steps of a step-based voice."""
    priority: Literal["interactive", "batch"] | None
    max_lead_ms: int | None
    """Streams only: pause synthesis when this far ahead of playback, 100 at the least."""
    ordering: Ordering | None
    idle_flush_ms: int | None
    """Speak a held sentence after this long without new text. Zero: never. Default 500."""
    sentence_pause_ms: int | None
    pronunciations: Sequence[Pronunciation] | None
    start_delay_ms: int | None
    """Playback will not begin for this long, so the turn is less urgent."""
    phonemes: bool | None
    """Give each word's phonemes with their times, as for lip-sync."""
    max_wait_ms: int | None
    """How long to wait for room on a full server. By default, streams do not wait."""


_ENUMS: dict[str, tuple[Any, str]] = {
    "encoding": (pb.AudioEncoding, "AUDIO_ENCODING_"),
    "text_format": (pb.TextFormat, "TEXT_FORMAT_"),
    "priority": (pb.Priority, "PRIORITY_"),
}


def make_config(options: Options) -> pb.SynthesisConfig:
    """Builds the config, checking names and types. The server checks ranges."""
    config = pb.SynthesisConfig()
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"no option {name!r}; choose from {', '.join(Options.__annotations__)}")
        if value is not None:
            try:
                config.MergeFrom(pb.SynthesisConfig(**{name: _field(name, value)}))
            except (TypeError, ValueError) as error:
                raise type(error)(f"{name}={value!r}: {error}") from None
    return config


def make_metadata(config: pb.SynthesisConfig) -> Metadata:
    return ordering_metadata(config.ordering.key)


def _field(name: str, value: Any) -> Any:
    if name in _ENUMS:
        enum, prefix = _ENUMS[name]
        numbers = {key.removeprefix(prefix).lower(): n for key, n in enum.items() if n}
        if value not in numbers:
            raise ValueError(f"choose from {', '.join(numbers)}")
        return numbers[value]
    if name == "ordering":
        return _message(Ordering, value)
    if name == "pronunciations":
        return [_message(Pronunciation, entry) for entry in value]
    return value


def _message(kind: type[Ordering | Pronunciation], value: object) -> dict[str, Any]:
    if not isinstance(value, kind):
        raise TypeError(f"expected onset.{kind.__name__}, not {type(value).__name__}")
    return asdict(value)
