"""The `.onnx.json` file beside a Piper model."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tts_service.engines.vits.segment import Scales
from tts_service.errors import SetupError
from tts_service.text.language import subtags

START, END, BLANK = "^", "$", "_"


@dataclass(frozen=True, slots=True)
class PiperConfig:
    sample_rate: int
    language: str
    """A BCP 47 tag, or nothing if the file does not say."""
    espeak_voice: str
    """Empty for a voice that reads letters."""
    phoneme_ids: Mapping[str, Sequence[int]]
    phoneme_map: Mapping[str, Sequence[str]]
    vowel_clusters: Sequence[str]
    speakers: Mapping[str, int]
    """In the order of their ids, and then any second names. Empty for a single speaker."""
    default_speaker: int
    scales: Scales


def read_config(path: Path, shown_as: str = "") -> PiperConfig:
    name = shown_as or path
    try:
        return _parse(json.loads(path.read_bytes()))
    except OSError as error:
        raise SetupError(f"Cannot read the voice's config {name}: {error.strerror}.") from error
    except KeyError as error:
        raise SetupError(f"{name} is not a Piper voice's config: it lacks {error}.") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise SetupError(f"Cannot use the voice's config {name}: {error}.") from error


def unsupported_phonemes(kind: str) -> str:
    return f"its phoneme type is {kind!r}, and only espeak and text are supported"


def _parse(fields: dict[str, Any]) -> PiperConfig:
    ids = {symbol: list(map(int, ids)) for symbol, ids in fields["phoneme_id_map"].items()}
    for marker in (START, END, BLANK):
        if not ids.get(marker):
            raise ValueError(f"its phoneme_id_map lacks {marker!r}")
    inference = fields.get("inference") or {}
    espeak_voice = _espeak_voice(fields)
    return PiperConfig(
        sample_rate=int(_number(fields["audio"], "sample_rate", 0, least=4000)),
        language=_language_tag((fields.get("language") or {}).get("code") or espeak_voice),
        espeak_voice=espeak_voice,
        phoneme_ids=ids,
        phoneme_map={
            old: list(map(str, new)) for old, new in (fields.get("phoneme_map") or {}).items()
        },
        vowel_clusters=["".join(vowels) for vowels in fields.get("vowel_clusters") or () if vowels],
        speakers=speakers_in(fields),
        default_speaker=int(fields.get("default_speaker_id") or 0),
        scales=Scales(
            length_scale=_number(inference, "length_scale", 1.0, least=0.01),
            frame_noise=_number(inference, "noise_scale", 0.667),
            duration_noise=_number(inference, "noise_w", 0.8),
        ),
    )


def _number(fields: dict[str, Any], name: str, default: float, least: float = 0) -> float:
    value = float(fields.get(name, default))
    if not least <= value < math.inf:
        raise ValueError(f"its {name} must be at least {least}")
    return value


def _espeak_voice(fields: dict[str, Any]) -> str:
    from tts_service.engines.common.phonemes import espeak  # Slow, and listings do without.

    # One release of Piper's trainer wrote "PhonemeType.ESPEAK".
    kind = (fields.get("phoneme_type") or "espeak").lower().removeprefix("phonemetype.")
    if kind == "text":
        return ""
    if kind != "espeak":
        raise ValueError(unsupported_phonemes(kind))
    voice: str = fields["espeak"]["voice"]
    if not voice or not espeak.has_voice(voice):
        raise ValueError(f"espeak has no voice {voice!r}")
    return voice


def _language_tag(code: str) -> str:
    """From "en_US", or from an espeak voice such as "en-us" or "en-gb-x-rp"."""
    language, region, *_ = *subtags(code), ""
    return f"{language}-{region.upper()}" if len(region) == 2 else language


def speakers_in(fields: dict[str, Any]) -> dict[str, int]:
    """From a voice's config, or its entry in the catalogue."""
    count, named = int(fields.get("num_speakers", 1)), fields.get("speaker_id_map") or {}
    if count <= 1:
        return {}
    names = {int(number): name for name, number in reversed(named.items())}
    speakers = {}
    for number in range(count):
        # Names can look like numbers, and a name wins over an id that is spelled the same.
        unnamed = f"speaker{number}" if str(number) in named else str(number)
        speakers[names.get(number, unnamed)] = number
    return speakers | {name: int(number) for name, number in named.items()}
