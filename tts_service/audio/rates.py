"""Which sample rates each encoding allows."""

from tts_service.audio.types import Encoding
from tts_service.errors import Reason, TurnError

LOWEST_RATE = 8_000
HIGHEST_RATE = 48_000
TELEPHONE_RATE = 8_000

_MPEG_RATES = (8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_FIXED_RATES = {
    Encoding.OGG_OPUS: (8_000, 12_000, 16_000, 24_000, 48_000),
    Encoding.MP3: _MPEG_RATES,
    Encoding.AAC: _MPEG_RATES,
}


def resolve_sample_rate(encoding: Encoding, requested: int, native: int) -> int:
    """The rate of a turn's audio. A `requested` of zero takes the encoding's default."""
    if not requested:
        return _default_rate(encoding, native)
    if not LOWEST_RATE <= requested <= HIGHEST_RATE:
        raise TurnError(
            Reason.BAD_FIELD,
            f"sample_rate_hz is {requested}; it must be from {LOWEST_RATE} to {HIGHEST_RATE}",
        )
    allowed = _FIXED_RATES.get(encoding)
    if allowed and requested not in allowed:
        raise TurnError(
            Reason.UNSUPPORTED_OPTION,
            f"sample_rate_hz is {requested}; {encoding} allows {', '.join(map(str, allowed))}",
        )
    return requested


def _default_rate(encoding: Encoding, native: int) -> int:
    if encoding in (Encoding.MULAW, Encoding.ALAW):
        return TELEPHONE_RATE
    if allowed := _FIXED_RATES.get(encoding):
        return min(allowed, key=lambda rate: abs(rate - native))
    return min(max(native, LOWEST_RATE), HIGHEST_RATE)
