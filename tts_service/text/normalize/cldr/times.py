"""Times of day."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.grammar import DASHES, noun_after, unit_at
from tts_service.text.normalize.cldr.language import Language, Noun, join, shared_rule, spread
from tts_service.text.normalize.cldr.table import Gender
from tts_service.text.normalize.rules import Match, Period, RuleResult, Split
from tts_service.text.wordlists import words

_HOUR = r"([01]?\d|2[0-4])"
_SIXTY = r"([0-5]\d)"
_HOUR_SYMBOLS = words("h hs hrs hr u")
_EARLIEST_HOUR = 6
"""Below this, a bare "1:30 h" is more likely a duration than a time of day."""
_is_clock = re.compile(rf"{_HOUR}(?:[.:h]{_SIXTY})?h?").fullmatch


@shared_rule(rf"{_HOUR}(?:([:.hHu]){_SIXTY}(?::{_SIXTY})?(?:min|h|u)?)?", Period.EITHER)
def clock(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "18:45 Uhr", "8h05", "14 h 30", "alle 9.30" and "4 p. m."."""
    hour, mark, minutes, seconds = int(match[1]), match[2], match[3], match[4]
    table, following = language.table, token.next
    is_spaced = following.text == "h" and not mark and re.fullmatch(_SIXTY, following.next.text)
    if is_spaced and not unit_at(language, following.next.next):
        return spread(join(_hours(language, hour), _minutes(language, int(following.next.text))), 3)
    if mark == ":" and not seconds and (smaller := _next_smaller_unit(language, token, hour)):
        return _duration(language, hour, int(minutes), smaller)
    has_word = _is_clock_word(language, following)
    period = _day_period(language, following.next if has_word else following, hour)
    is_announced = token.previous.lower in table.time_cues
    if not (mark or period or (has_word and (is_announced or following.text == table.clock_word))):
        return None
    is_marked = has_word or period or token.text[-1].isalpha()
    if mark == "." and not (is_marked or _is_announced(language, token, int(minutes))):
        return None
    if seconds:
        said = _with_seconds(language, hour, int(minutes), int(seconds))
    else:
        said = join(_hours(language, hour), _minutes(language, int(minutes or 0)))
    if not has_word:
        return said, *period
    if table.says_hours:
        return *spread(said, 2), *period
    is_dropped = following.lower in _HOUR_SYMBOLS and int(minutes or 0)
    return said, "" if is_dropped or seconds else _hour_name(language, hour), *period


@shared_rule(r"(\d\d?(?:[:.]\d\d)?)([ap]\.?m|Uhr|uur|hrs?|hs)")
def glued_clock(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    return Split(match.groups())


def _next_smaller_unit(language: Language, token: LinkedToken, first: int) -> Noun | None:
    """Minutes for the duration "1:30 h" and seconds for "2:30 min". None for a time of day."""
    units, following = language.units, token.next
    unit = unit_at(language, following)
    if unit == units["min"] or units["min"].is_spelled(following.text):
        return units["s"]
    if not (unit == units["h"] or units["h"].is_spelled(following.text)):
        return None
    if language.table.clock_word.lower() == following.lower:
        return None
    is_named_otherwise = language.table.clock_word and following.lower not in _HOUR_SYMBOLS
    is_cued = not {*language.table.time_cues, *DASHES}.isdisjoint(token.behind(1))
    is_short = first < _EARLIEST_HOUR and not token.text.startswith("0") and not is_cued
    return units["min"] if is_named_otherwise or is_short else None


def _duration(language: Language, first: int, second: int, smaller: Noun) -> tuple[str, str]:
    larger = language.units["h" if smaller == language.units["min"] else "min"]
    rest = join(language.table.minutes_link, _counted(language, second, smaller)) if second else ""
    return _counted(language, first, larger), rest


def _counted(language: Language, value: int, unit: Noun) -> str:
    number = language.count(value, LinkedToken(""), unit.gender)
    return language.linked(number, unit.singular if value == 1 else unit.plural)


def _is_clock_word(language: Language, token: LinkedToken) -> bool:
    hour = language.units["h"]
    names = (language.table.clock_word.lower(),) if language.table.clock_word else ()
    return token.lower in _HOUR_SYMBOLS or token.lower in (names or (hour.singular, hour.plural))


def _is_announced(language: Language, token: LinkedToken, minutes: int) -> bool:
    """Whether a neighbour shows "9.30" to be a time and no decimal."""
    table, following = language.table, token.next
    may_be_month = 0 < minutes <= 12
    is_dotted = table.ordinals_take_period and token.trail.startswith(".")
    if is_dotted and may_be_month and token.previous.lower in table.date_cues:
        return False  # The date in "bis 15.03.".
    links = (*DASHES, table.to, table.and_)
    if following.lower in links and _is_clock(following.next.text):
        following = following.next.next
    if _is_clock_word(language, following):
        return True
    if unit_at(language, following) or language.scales.get(following.text):
        return False
    if table.capitalizes_nouns and noun_after(language, following):
        return False
    before = token.previous
    if before.lower in links and _is_clock(before.previous.text):
        before = before.previous.previous
    is_alone = token.before.is_edge and token.after.is_edge
    return before.lower in table.time_cues or (is_alone and not may_be_month)


def _day_period(language: Language, token: LinkedToken, hour: int) -> tuple[str, ...]:
    """The words for each token of an "a.m." or "p. m." that starts here."""
    is_split = token.trail == "." and token.after.lower == "m"
    written = token.lower + "m" if is_split else token.lower.replace(".", "")
    if written not in ("am", "pm") or not language.table.day_periods or hour > 12:
        return ()
    morning, afternoon, night = language.table.day_periods
    if written == "am":
        said = night if hour == 12 else morning
    else:
        said = night if 8 <= hour < 12 else afternoon
    return (said, "") if is_split else (said,)


def _hours(language: Language, hour: int) -> str:
    table = language.table
    gender = Gender.NEUTER if table.clock_word else Gender.FEMININE
    number = language.cardinal(hour, gender)
    if table.clock_word:
        return join(table.inflect_cardinal(number, LinkedToken(""), gender), table.clock_word)
    return join(number, _hour_name(language, hour) if table.says_hours else "")


def _hour_name(language: Language, hour: int) -> str:
    is_one = hour == 1 or (hour == 0 and language.table.singular_below_two)
    return language.units["h"].singular if is_one else language.units["h"].plural


def _minutes(language: Language, minutes: int) -> str:
    gender = Gender.FEMININE if language.table.singular_below_two else None
    return join(language.table.minutes_link, language.cardinal(minutes, gender)) if minutes else ""


def _with_seconds(language: Language, hour: int, minutes: int, seconds: int) -> str:
    def counted(value: int, symbol: str) -> str:
        return _counted(language, value, language.units[symbol])

    table = language.table
    hours = _hours(language, hour) if table.clock_word else counted(hour, "h")
    return join(hours, counted(minutes, "min"), table.minutes_link, counted(seconds, "s"))
