"""Checks a `SynthesisConfig` and resolves its defaults. What cannot be honoured is refused."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from onset.v1 import tts_pb2 as pb
from tts_service.audio.rates import resolve_sample_rate
from tts_service.audio.types import Encoding
from tts_service.engines.protocol import VoiceInfo
from tts_service.errors import Reason, TurnError
from tts_service.limits import Limits, check_limit
from tts_service.pipeline.config import FASTEST, SLOWEST, TurnConfig
from tts_service.rpc.keys import Key
from tts_service.rpc.voices import Offer, find_voice, listed
from tts_service.scheduler.request import Ordering
from tts_service.text.language import is_tag, primary_subtag, subtags
from tts_service.text.lexicon import PronunciationIndex
from tts_service.text.types import Pronunciation, TextFormat

DEFAULT_IDLE_FLUSH_MS = 500
DEFAULT_TOKEN_S = 600
LONGEST_TOKEN_S = 3_600

ENCODINGS = {pb.AudioEncoding.Value(f"AUDIO_ENCODING_{each.name}"): each for each in Encoding}
_TEXT_FORMATS = {pb.TextFormat.Value(f"TEXT_FORMAT_{each.name}"): each for each in TextFormat}
_IS_BATCH = {pb.PRIORITY_INTERACTIVE: False, pb.PRIORITY_BATCH: True}

Number = TypeVar("Number", int, float)
Choice = TypeVar("Choice")


def read_ordering(message: pb.SynthesisConfig, caller: Key, limits: Limits) -> Ordering | None:
    key, index = message.ordering.key, message.ordering.index
    check_limit(len(key), limits.name_characters, "characters in ordering.key")
    if index and not key:
        raise TurnError(Reason.BAD_FIELD, f"ordering.index is {index}, but ordering.key is empty")
    return Ordering(key, index, caller.name) if key else None


def read_config(
    message: pb.SynthesisConfig,
    offered: Mapping[str, Offer],
    caller: Key,
    limits: Limits,
    pronunciations: PronunciationIndex,
) -> tuple[Offer, TurnConfig]:
    check_limit(len(message.voice), limits.name_characters, "characters in voice")
    voice, variant = find_voice(message.voice, caller.usable(offered), caller)
    return voice, read_options(message, voice.info, variant, caller, limits, pronunciations)


def read_options(
    message: pb.SynthesisConfig,
    info: VoiceInfo,
    variant: str,
    caller: Key,
    limits: Limits,
    pronunciations: PronunciationIndex,
) -> TurnConfig:
    """The config of a turn whose voice is chosen. `pronunciations` are the operator's."""
    check_limit(len(message.language), limits.name_characters, "characters in language")
    _check_options(message, info)
    encoding = _choice(message, "encoding", ENCODINGS)
    return TurnConfig(
        variant=variant,
        language=_language(message.language, info),
        encoding=encoding,
        sample_rate=resolve_sample_rate(encoding, message.sample_rate_hz, info.sample_rate),
        speed=_number(message, "speed", 1.0, SLOWEST, FASTEST),
        seed=message.seed if message.HasField("seed") else None,
        variation=_number(message, "variation", 1.0, 0.0, 2.0),
        text_format=_choice(message, "text_format", _TEXT_FORMATS),
        steps=_number(message, "steps", 0, 1, info.max_steps),
        is_batch=_choice(message, "priority", _IS_BATCH),
        max_lead_ms=message.max_lead_ms,
        ordering=read_ordering(message, caller, limits),
        idle_flush_ms=_number(message, "idle_flush_ms", DEFAULT_IDLE_FLUSH_MS, 0, 2**32),
        sentence_pause_ms=_number(message, "sentence_pause_ms", info.sentence_pause_ms, 0, 5000),
        pronunciations=_pronunciations(message.pronunciations, info, limits),
        start_delay_ms=message.start_delay_ms,
        owner=caller.name,
        phonemes=message.phonemes,
        max_wait_ms=message.max_wait_ms,
        operator_pronunciations=pronunciations.for_voice(info.can_say),
    )


def check_unary(request: pb.SynthesizeRequest, limits: Limits) -> None:
    if not request.text:
        raise TurnError(Reason.BAD_FIELD, "text is empty; give at least one character")
    check_limit(len(request.text), limits.unary_characters, "characters in one Synthesize call")
    if request.config.max_lead_ms:
        raise TurnError(Reason.UNSUPPORTED_OPTION, "max_lead_ms applies to StreamSynthesize only")


def read_lifetime(request: pb.CreateTokenRequest) -> int:
    lifetime_s = request.lifetime_s or DEFAULT_TOKEN_S
    if lifetime_s > LONGEST_TOKEN_S:
        message = f"lifetime_s is {lifetime_s}; it must be from 1 to {LONGEST_TOKEN_S}"
        raise TurnError(Reason.BAD_FIELD, message)
    return lifetime_s


def _check_options(message: pb.SynthesisConfig, info: VoiceInfo) -> None:
    unsupported = {
        "steps": message.HasField("steps") and not info.max_steps,
        "seed": message.HasField("seed") and not info.takes_seed,
        "variation": message.HasField("variation")
        and message.variation != 1
        and not info.takes_variation,
    }
    for field, is_unsupported in unsupported.items():
        if is_unsupported:
            raise TurnError(
                Reason.UNSUPPORTED_OPTION, f"{info.name} has no {field} to set; leave the field out"
            )
    if message.phonemes and not info.has_phoneme_timing:
        problem = f"{info.name} does not read phonemes, so it has none to give; leave phonemes out"
        raise TurnError(Reason.UNSUPPORTED_OPTION, problem)


def _language(tag: str, info: VoiceInfo) -> str:
    if not tag:
        return info.languages[0] if info.languages else ""
    if not is_tag(tag):
        raise TurnError(Reason.BAD_FIELD, f"language {tag!r} is not a BCP 47 tag such as en-US")
    language, *rest = subtags(tag)
    own = next((each for each in info.languages if primary_subtag(each) == language), None)
    if info.languages and own is None:
        message = f"{info.name} does not speak {tag!r}; it speaks {listed(info.languages)}"
        raise TurnError(Reason.UNSUPPORTED_OPTION, message)
    if own and not rest:
        return own
    return "-".join([language, *(part.upper() if len(part) == 2 else part for part in rest)])


def _pronunciations(
    entries: Sequence[pb.Pronunciation], info: VoiceInfo, limits: Limits
) -> tuple[Pronunciation, ...]:
    check_limit(len(entries), limits.pronunciations, "pronunciations")
    for position, entry in enumerate(entries):
        field, reading = f"pronunciations[{position}]", entry.spoken or entry.ipa
        if not entry.written.strip() or not reading.strip():
            raise TurnError(Reason.BAD_FIELD, f"{field} needs written, and either spoken or ipa")
        longest = max(len(entry.written), len(reading))
        check_limit(longest, limits.pronunciation_characters, f"characters in {field}")
        if entry.ipa and not info.takes_ipa:
            message = f"{field} is IPA, which {info.name} does not take; use spoken"
            raise TurnError(Reason.UNSUPPORTED_OPTION, message)
    return tuple(
        Pronunciation(each.written, each.spoken, each.ipa, each.match_case) for each in entries
    )


def _number(message: Any, field: str, default: Number, least: Number, most: Number) -> Number:
    if not message.HasField(field):
        return default
    value: Number = getattr(message, field)
    if not least <= value <= most:  # Also true of NaN.
        raise TurnError(
            Reason.BAD_FIELD, f"{field} is {value:g}; it must be from {least:g} to {most:g}"
        )
    return value


def _choice(message: Any, field: str, choices: Mapping[Any, Choice]) -> Choice:
    # In each of the contract's enums, UNSPECIFIED means the first value.
    number = getattr(message, field) or 1
    if number not in choices:
        names = listed(
            [value.name for value in message.DESCRIPTOR.fields_by_name[field].enum_type.values[1:]]
        )
        raise TurnError(Reason.BAD_FIELD, f"{field} {number} is unknown; it must be one of {names}")
    return choices[number]
