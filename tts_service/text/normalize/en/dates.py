"""Dates in digits or with a month's name, and the short names of months and weekdays."""

import calendar
import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import fractions, grammar, spelling, times, units
from tts_service.text.normalize.en.spelling import ORDINAL_SUFFIX, join, ordinal, two_digits
from tts_service.text.normalize.rules import Match, Period, RuleResult, Split, rule
from tts_service.text.wordlists import any_of, glossary, words

_SHORT_MONTHS = glossary("""
    jan = January, feb = February, mar = March, apr = April, may = May, jun = June, jul = July,
    aug = August, sep sept = September, oct = October, nov = November, dec = December
""")
_SHORT_WEEKDAYS = glossary("""
    mon = Monday, tue tues = Tuesday, wed weds = Wednesday, thu thur thurs = Thursday,
    fri = Friday, sat = Saturday, sun = Sunday
""")
MONTHS = _SHORT_MONTHS | {name.lower(): name for name in _SHORT_MONTHS.values()}
WEEKDAYS = _SHORT_WEEKDAYS | {name.lower(): name for name in _SHORT_WEEKDAYS.values()}

_MONTH_NAMES = tuple(dict.fromkeys(_SHORT_MONTHS.values()))
_ALSO_WORDS = words("jan mar may march jun mon wed weds sat sun")
_DATE_CUES = WEEKDAYS.keys() | words("""
    on by due until till since before after from through thru starting effective dated date
    deadline expires ends starts begins birthday tomorrow today ships shipped arrives arriving
    renews departs departing returning delivered available closed payment
""")
_DATED_THINGS = words("""
    appointment book booked booking check date dates delivery flight meeting moved reservation
    rescheduled schedule scheduled set stay trip visit
""")
_CHANGES = words(
    "cut decrease decreased divide fell increase increased multiply reduce reduced rose"
)
_WEEKDAY_CUES = words("on next last this every until")
_EXPIRY_CUES = words("exp expiry expiration expires expiring valid")
_USUAL_DENOMINATORS = {2, 3, 4, 5, 6, 8, 10, 16}
_YEAR = re.compile(r"[12]\d{3}")
_DAY = re.compile(rf"(0?[1-9]|[12]\d|3[01])({ORDINAL_SUFFIX})?")


def spell(year: str, month: int, day: int, day_first: bool) -> str | None:
    """A date in words, or None if there is no such day. `year` has two digits, four or none."""
    if not (1 <= month <= 12 and 1 <= day <= calendar.monthrange(2000, month)[1]):
        return None
    name = _MONTH_NAMES[month - 1]
    date = f"the {ordinal(day)} of {name}" if day_first else f"{name} {ordinal(day)}"
    return join(date, year and spell_year(year))


def spell_year(year: str) -> str:
    return two_digits(year) if len(year) == 2 else spelling.year(int(year))


def spell_month(month: int) -> str | None:
    return _MONTH_NAMES[month - 1] if 1 <= month <= 12 else None


@rule(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[-+]\d\d:?\d\d)?")
def timestamp(match: Match, token: LinkedToken) -> RuleResult:
    zone = match[3] and "UTC" + match[3].removeprefix("Z")
    return Split([match[1], "at", match[2], zone])


@rule(r"([12]\d{3})([-/.])(\d\d?)\2(\d\d?)")
def year_first(match: Match, token: LinkedToken) -> RuleResult:
    day_first = not grammar.is_american(token.region)
    return _in_context(spell(match[1], int(match[3]), int(match[4]), day_first), token)


@rule(r"(\d\d?)([-/.])(\d\d?)\2([12]\d{3}|\d\d)")
def year_last(match: Match, token: LinkedToken) -> RuleResult:
    first, separator, second, year = match.groups()
    if separator != "/" and len(year) == 2 and token.before.lower not in _DATE_CUES:
        return None
    return _either_order(int(first), int(second), year, token)


@rule(rf"(?i:(?:\d\d?[-/]{any_of(MONTHS)}|{any_of(MONTHS)}[-/]\d\d?)(?:[-/](?:\d\d){{1,2}})?)")
def hyphenated(match: Match, token: LinkedToken) -> RuleResult:
    return Split(re.split("[-/]", token.text))


@rule(r"(0?[1-9]|1[0-2])/((?:19|20)?\d\d)")
def month_and_year(match: Match, token: LinkedToken) -> RuleResult:
    month, year = match.groups()
    if len(year) == 4 and year != "2000":
        return join(spell_month(int(month)), spell_year(year))
    # On a card, "12/27" may be a month and a year. Read as numbers, it is right either way.
    if "card" in token.behind(8) and not _EXPIRY_CUES.isdisjoint(token.behind(4)):
        return join(two_digits(month), spell_year(year))
    return None


@rule(r"(\d\d?)/(\d\d?)")
def day_and_month(match: Match, token: LinkedToken) -> RuleResult:
    first, second = int(match[1]), int(match[2])
    if token.text == "24/7" or token.next.lower == "of" or units.is_measure(token.next):
        return None
    far_end = token.next.next if token.next.lower in grammar.RANGE_LINKS else token
    if fractions.is_division(token) or units.is_measure(far_end.next):
        return None
    is_padded = match[1].startswith("0") or match[2].startswith("0")
    if is_padded or _is_cued_as_date(token):
        return _either_order(first, second, "", token)
    month = first if grammar.is_american(token.region) else second
    if month > 12 or _looks_like_fraction(first, second, token):
        return None
    return _either_order(first, second, "", token)


@rule(_DAY.pattern)
def day(match: Match, token: LinkedToken) -> RuleResult:
    """Reads the day in "July 25" and "25 July", and at either end of "July 25–28"."""
    spoken = ordinal(int(match[1]))
    previous, following = token.previous, token.next
    article = "" if previous.lower == "the" else "the"
    if _follows_month(token):
        counts = previous.previous.lower == "in" and grammar.is_plural(following)
        return None if counts else spoken
    if match[2] and following.lower == "of" and following.next.lower in MONTHS:
        return join(article, spoken)
    if _precedes_month(token):
        return join(article, spoken, "of")
    if previous.lower in grammar.RANGE_LINKS and _follows_month(previous.previous):
        return None if grammar.is_plural(following) or times.has_meridiem(token) else spoken
    if following.lower in grammar.RANGE_LINKS and _precedes_month(following.next):
        return join(article, spoken)
    return None


@rule(r"([1-4])Q(\d\d|20\d\d)")
def quarter(match: Match, token: LinkedToken) -> RuleResult:
    return _in_context(f"the {ordinal(int(match[1]))} quarter of {spell_year(match[2])}", token)


@rule(f"(?i:{any_of(_SHORT_MONTHS.keys() - {'may'})})", Period.EITHER)
def month_name(match: Match, token: LinkedToken) -> RuleResult:
    before = token.previous.previous if token.previous.lower == "of" else token.previous
    by_number = token.next.text[:1].isdecimal() or _DAY.fullmatch(before.text)
    is_no_word = token.lower not in _ALSO_WORDS or before.lower == "in"
    is_month = by_number or (token.text.istitle() and is_no_word) or _is_listed(token, MONTHS)
    return MONTHS.get(token.lower) if is_month else None


@rule(f"(?=[A-Z])(?i:{any_of(_SHORT_WEEKDAYS)})", Period.EITHER)
def weekday_name(match: Match, token: LinkedToken) -> RuleResult:
    if token.previous.lower in ("the", "your", "my"):
        return None
    by_date = token.after.lower in MONTHS or token.after.text[:1].isdecimal()
    cued = token.previous.lower in _WEEKDAY_CUES and not grammar.is_capitalized(token.next)
    is_weekday = token.lower not in _ALSO_WORDS or by_date or cued or _is_listed(token, WEEKDAYS)
    return WEEKDAYS.get(token.lower) if is_weekday else None


def _either_order(first: int, second: int, year: str, token: LinkedToken) -> str | None:
    """A date in the region's order, or in the other if only that one is valid."""
    dates = [spell(year, first, second, False), spell(year, second, first, True)]
    if not grammar.is_american(token.region):
        dates.reverse()
    return _in_context(dates[0] or dates[1], token)


def _in_context(date: str | None, token: LinkedToken) -> str | None:
    has_article = token.previous.lower in grammar.DETERMINERS
    return date.removeprefix("the ") if date and has_article else date


def _is_cued_as_date(token: LinkedToken) -> bool:
    cue = token.before
    if cue.lower in grammar.RANGE_LINKS and "/" in cue.before.text:
        cue = cue.before.before
    if cue.lower in ("by", "from") and not _CHANGES.isdisjoint(token.behind(6)):
        return False
    if cue.lower in ("is", "was", "for", "to", "in", "out"):
        return not _DATED_THINGS.isdisjoint(token.behind(5)) or cue.before.lower in _DATE_CUES
    before_time = token.next.lower == "at" and grammar.has_digit(token.next.next)
    return cue.lower in _DATE_CUES or before_time


def _looks_like_fraction(top: int, bottom: int, token: LinkedToken) -> bool:
    if top == bottom or token.text == "9/11" or fractions.is_score(token):
        return True
    previous = token.previous
    if previous.text.isdecimal() or previous.lower in ("a", "an") or grammar.is_plural(token.next):
        return True
    has_no_context = token.before.is_edge and token.after.is_edge
    return top < bottom and (bottom in _USUAL_DENOMINATORS or has_no_context)


def _follows_month(day: LinkedToken) -> bool:
    month = day.previous
    return _is_day_of(day, month, day.after) and not _DAY.fullmatch(month.previous.text)


def _precedes_month(day: LinkedToken) -> bool:
    month = day.next
    return _is_day_of(day, month, month.after) and not _DAY.fullmatch(month.next.text)


def _is_day_of(day: LinkedToken, month: LinkedToken, year: LinkedToken) -> bool:
    """Whether these make a date. In lower case, "may" and "march" need a suffix or a year."""
    if month.lower not in MONTHS or not (match := _DAY.fullmatch(day.text)):
        return False
    return month.text not in _ALSO_WORDS or bool(match[2] or _YEAR.fullmatch(year.text))


def _is_listed(token: LinkedToken, names: dict[str, str]) -> bool:
    """Whether another name of its kind stands beside it, as in "Sat and Sun"."""
    near = token.behind(2) + token.ahead(2)
    return token.text[0].isupper() and any(word in names and word != "may" for word in near)
