"""Times of day, time zones and stopwatch times."""

import re

from tts_service.text.english import grammar
from tts_service.text.english.rule import Match, Period, Said, Split, rule
from tts_service.text.english.spelling import cardinal, join, letters, signed, two_digits
from tts_service.text.english.tokens import Token

MERIDIEM = r"(?i:[ap]\.?m)"

_ZONE = r"(?i:[ecmp]\.?[sd]\.?t|[ecmp]t|utc|gmt|bst|ces?t|ist|jst|ae[sd]t)"
_STARTS_WITH_MERIDIEM = re.compile(rf"{MERIDIEM}(?![A-Za-z])")
_TIME = re.compile(r"(?:[01]?\d|2[0-4])(?:[:.]\d\d){0,2}")


def spell(hour: int, minutes: str, has_meridiem: bool) -> str:
    if minutes != "00":
        return f"{cardinal(hour)} {two_digits(minutes)}"
    if has_meridiem:
        return cardinal(hour)
    if hour in (0, 24):
        return "midnight"
    return join(cardinal(hour), "hundred" if hour > 12 else "o'clock")


@rule(rf"(\d\d?(?:[:.]\d\d){{0,2}})({MERIDIEM})\.?({_ZONE})?")
def glued_meridiem(match: Match, token: Token) -> Said:
    return Split(match.groups())


@rule(r"(\d\d?)([:.])([0-5]\d)|0\d")
def clock(match: Match, token: Token) -> Said:
    has_meridiem = _has_meridiem(token)
    if match[2] != ":" and not has_meridiem:
        return None
    if not match[2]:
        return cardinal(int(token.text))
    opens_range = token.next.lower in ("–", "-", "to") and _has_meridiem(token.next.next)
    says_the_rest = has_meridiem or opens_range or token.next.lower in ("noon", "o'clock")
    return spell(int(match[1]), match[3], says_the_rest)


@rule(r"(\d\d?):([0-5]\d):([0-5]\d)(?:\.\d+)?(Z)?")
def with_seconds(match: Match, token: Token) -> Said:
    hours, minutes, seconds = map(int, match.groups()[:3])
    has_meridiem = _has_meridiem(token)
    in_zone = match[4] or re.fullmatch(_ZONE, token.next.text)
    if has_meridiem or in_zone or token.previous.lower == "at":
        past = f"and {_count(seconds, 'second')}" if seconds else ""
        return join(spell(hours, match[2], has_meridiem), past, match[4] and "U T C")
    return f"{_count(hours, 'hour')} {_count(minutes, 'minute')} and {_count(seconds, 'second')}"


@rule(rf"({MERIDIEM})(?:\.({_ZONE}))?", Period.EITHER)
def meridiem(match: Match, token: Token) -> Said:
    return letters(token.text) if _TIME.fullmatch(token.previous.text) else None


@rule(_ZONE)
def zone(match: Match, token: Token) -> Said:
    previous = token.previous.text
    follows_time = re.fullmatch(MERIDIEM, previous) or (
        ":" in previous and _TIME.fullmatch(previous)
    )
    return letters(token.text) if follows_time else None


@rule(r"(UTC|GMT)([-−+])(\d\d?)(?::?([0-5]\d))?")
def zone_offset(match: Match, token: Token) -> Said:
    offset = spell(int(match[3]), match[4] or "00", has_meridiem=True)
    return join(letters(match[1]), signed(match[2], offset))


def _has_meridiem(token: Token) -> bool:
    return grammar.has_digit(token) and _STARTS_WITH_MERIDIEM.match(token.next.text) is not None


def _count(count: int, unit: str) -> str:
    return f"{cardinal(count)} {unit}{'' if count == 1 else 's'}"
