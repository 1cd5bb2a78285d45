"""Times of day, time zones and stopwatch times."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import grammar
from tts_service.text.normalize.en.spelling import (
    cardinal,
    join,
    letters,
    number,
    signed,
    two_digits,
)
from tts_service.text.normalize.rules import Match, Period, RuleResult, Split, rule

MERIDIEM = r"(?i:[ap]\.?m)"
CLOCK = re.compile(r"(\d\d?):([0-5]\d)")

_ZONE = r"(?i:[ecmp]\.?[sd]\.?t|[ecmp]t|utc|gmt|bst|ces?t|ist|jst|ae[sd]t)"
_STARTS_WITH_MERIDIEM = re.compile(rf"{MERIDIEM}(?![A-Za-z])")
_TIME = re.compile(r"(?:[01]?\d|2[0-4])(?:[:.]\d\d){0,2}")


def has_meridiem(token: LinkedToken) -> bool:
    return _STARTS_WITH_MERIDIEM.match(token.next.text) is not None


@rule(rf"(\d\d?(?:[:.]\d\d){{0,2}})({MERIDIEM})\.?({_ZONE})?")
def glued_meridiem(match: Match, token: LinkedToken) -> RuleResult:
    return Split(match.groups())


@rule(r"(00?):([0-5]\d)")
def countdown(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "0:45 left", but leaves "at 0:45" and "00:45" to the clock."""
    is_clock = match[1] == "00" or match[2] == "00" or token.previous.lower == "at"
    if token.next.lower not in ("left", "remaining") and (is_clock or has_meridiem(token)):
        return None
    return _count(int(match[2]), "second")


@rule(CLOCK.pattern)
def clock(match: Match, token: LinkedToken) -> RuleResult:
    hour, following = int(match[1]), token.next
    opens_range = following.lower in grammar.RANGE_LINKS and has_meridiem(following.next)
    named = hour <= 12 and (has_meridiem(token) or opens_range)
    return _spell(hour, match[2], named or following.lower in ("noon", "midnight", "o'clock"))


@rule(r"(0\d|\d\d?(?=\.))(?:\.([0-5]\d))?")
def loose_clock(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "6.45 pm" and "09 am"."""
    return _spell(int(match[1]), match[2] or "00", True) if has_meridiem(token) else None


@rule(r"(\d\d?):([0-5]\d):([0-5]\d)(?:\.\d+)?(Z)?")
def with_seconds(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "1:02:03" as a duration, unless a word beside it makes it a time of day."""
    hours, minutes, seconds = map(int, match.groups()[:3])
    in_zone = match[4] or re.fullmatch(_ZONE, token.next.text)
    if has_meridiem(token) or in_zone or token.previous.lower == "at":
        past = f"and {_count(seconds, 'second')}" if seconds else ""
        return join(_spell(hours, match[2], has_meridiem(token)), past, match[4] and "U T C")
    whole_hours = _count(hours, "hour") if hours else ""
    return join(whole_hours, _count(minutes, "minute"), "and", _count(seconds, "second"))


@rule(r"(\d\d?):([0-5]\d\.\d+)")
def stopwatch(match: Match, token: LinkedToken) -> RuleResult:
    return f"{_count(int(match[1]), 'minute')} {number(match[2])} seconds"


@rule(rf"{MERIDIEM}(?:\.{_ZONE})?", Period.EITHER)
def meridiem(match: Match, token: LinkedToken) -> RuleResult:
    return letters(token.text) if _TIME.fullmatch(token.previous.text) else None


@rule(_ZONE)
def zone(match: Match, token: LinkedToken) -> RuleResult:
    previous = token.previous.text
    follows_time = re.fullmatch(MERIDIEM, previous) or CLOCK.match(previous)
    return letters(token.text) if follows_time else None


@rule(r"(UTC|GMT)([-−+])(\d\d?)(?::?([0-5]\d))?")
def zone_offset(match: Match, token: LinkedToken) -> RuleResult:
    offset = _spell(int(match[3]), match[4] or "00", bare_hour=True)
    return join(letters(match[1]), signed(match[2], offset))


def _spell(hour: int, minutes: str, bare_hour: bool) -> str:
    """A time of day. `bare_hour` leaves out "o'clock", as before "p.m."."""
    if minutes != "00":
        return f"{cardinal(hour)} {two_digits(minutes)}"
    if bare_hour:
        return cardinal(hour)
    if hour in (0, 24):
        return "midnight"
    return join(cardinal(hour), "hundred" if hour > 12 else "o'clock")


def _count(count: int, unit: str) -> str:
    return f"{cardinal(count)} {unit}{'' if count == 1 else 's'}"
