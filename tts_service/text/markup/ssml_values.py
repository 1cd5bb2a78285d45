"""Reads the values of SSML attributes. A bad one raises ValueError, saying what is allowed."""

import regex

_NUMBER = r"\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}"
_TIME = regex.compile(rf"({_NUMBER}) ?(ms|s)")
_SCALE = regex.compile(rf"([-+]?)({_NUMBER}) ?(%|db|)")

_STRENGTHS = {
    "none": 0,
    "x-weak": 100,
    "weak": 200,
    "medium": 400,
    "strong": 700,
    "x-strong": 1200,
}
_RATES = {"x-slow": 0.5, "slow": 0.75, "medium": 1.0, "default": 1.0, "fast": 1.25, "x-fast": 1.75}
_VOLUMES = {
    "silent": 0.0,
    "x-soft": 0.25,
    "soft": 0.5,
    "medium": 1.0,
    "default": 1.0,
    "loud": 1.4,
    "x-loud": 2.0,
}
_SLOWEST, _FASTEST = 0.25, 4.0
_LOUDEST = 4.0


def break_ms(time: str | None, strength: str) -> int:
    if strength not in _STRENGTHS:
        raise ValueError(f"break strength {strength[:40]!r} is not one of {', '.join(_STRENGTHS)}")
    if time is None:
        return _STRENGTHS[strength]
    if not (match := _TIME.fullmatch(time.strip().lower())):
        raise ValueError(f"break time {time[:40]!r} is not a time such as 500ms or 1.5s")
    return round(float(match[1]) * (1000 if match[2] == "s" else 1))


def rate(value: str, outer: float) -> float:
    """The rate as a factor. A name sets it, and a number scales the `outer` rate."""
    if value in _RATES:
        return _RATES[value]
    match = _SCALE.fullmatch(value.strip().lower())
    if not match or match[3] == "db" or (match[1] and not match[3]) or _factor(match) <= 0:
        raise ValueError(
            f"prosody rate {value[:40]!r} is not a percentage above zero, such as 80% or +10%,"
            f" a factor, or one of {', '.join(_RATES)}"
        )
    return min(max(outer * _factor(match), _SLOWEST), _FASTEST)


def volume(value: str, outer: float) -> float:
    """The volume as a factor. A name sets it, and a number scales the `outer` volume."""
    if value in _VOLUMES:
        return _VOLUMES[value]
    match = _SCALE.fullmatch(value.strip().lower())
    if not match or (match[1] and not match[3]):
        raise ValueError(
            f"prosody volume {value[:40]!r} is not a change such as -6dB or +20%,"
            f" a level from 0 to 100, or one of {', '.join(_VOLUMES)}"
        )
    factor = _factor(match) if match[3] else float(match[2]) / 100
    return min(max(outer * factor, 0.0), _LOUDEST)


def _factor(match: regex.Match[str]) -> float:
    sign, number, unit = match[1], float(match[1] + match[2]), match[3]
    if unit == "db":
        return float(10 ** (min(number, 100) / 20))
    if unit == "%":
        return number / 100 + bool(sign)
    return number
