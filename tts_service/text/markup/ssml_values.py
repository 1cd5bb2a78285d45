"""Reads the values of SSML attributes. A bad one raises ValueError, saying what is allowed."""

import regex

_NUMBER = r"\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}"
_TIME = regex.compile(rf"({_NUMBER}) ?(ms|milliseconds?|s|secs?|seconds?|)")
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
    """A break's length. With no unit, a whole number is milliseconds and a decimal seconds."""
    strength = strength.strip().lower()
    if strength not in _STRENGTHS:
        raise ValueError(f"break strength {strength[:40]!r} is not one of {', '.join(_STRENGTHS)}")
    if time is None:
        return _STRENGTHS[strength]
    if not (match := _TIME.fullmatch(time.strip().lower())):
        raise ValueError(f"break time {time[:40]!r} is not a time such as 500ms or 1.5s")
    number, unit = float(match[1]), match[2]
    is_seconds = unit.startswith("s") if unit else "." in match[1] and number <= 10
    return round(number * (1000 if is_seconds else 1))


def rate(value: str, outer: float, is_azure: bool) -> float:
    """The rate as a factor. A name sets it, and a number scales the `outer` rate."""
    value = _plain(value, is_azure)
    if value in _RATES:
        return _RATES[value]
    match = _SCALE.fullmatch(value)
    if not match or match[3] == "db" or _factor(match) < 0:
        raise ValueError(
            f"prosody rate {value[:40]!r} is not a percentage such as 80% or +10%,"
            f" a factor, or one of {', '.join(_RATES)}"
        )
    # No speech has a rate of zero, so "0%" is written for "no change".
    factor = _factor(match) if float(match[2]) else 1.0
    if not match[3] and factor >= 20:
        factor /= 100  # A percentage without its sign.
    return min(max(outer * factor, _SLOWEST), _FASTEST)


def volume(value: str, outer: float, is_azure: bool) -> float:
    """The volume as a factor. A name sets it, and a number scales the `outer` volume."""
    value = _plain(value, is_azure)
    if value in _VOLUMES:
        return _VOLUMES[value]
    match = _SCALE.fullmatch(value)
    if not match:
        raise ValueError(
            f"prosody volume {value[:40]!r} is not a change such as -6dB or +20%,"
            f" a level from 0 to 100, or one of {', '.join(_VOLUMES)}"
        )
    if match[3] and not float(match[2]):
        return outer
    factor = _factor(match) if match[3] else float(match[1] + match[2]) / 100 + bool(match[1])
    return min(max(outer * factor, 0.0), _LOUDEST)


def _plain(value: str, is_azure: bool) -> str:
    """The value in standard form. To Azure, a percentage is a change even without its sign."""
    value = value.strip().lower()
    return f"+{value}" if is_azure and value.endswith("%") and value[0] not in "+-" else value


def _factor(match: regex.Match[str]) -> float:
    sign, number, unit = match[1], float(match[1] + match[2]), match[3]
    if unit == "db":
        return float(10 ** (min(number, 100) / 20))
    return (number / 100 if unit == "%" else number) + bool(sign)
