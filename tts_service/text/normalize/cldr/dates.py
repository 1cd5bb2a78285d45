"""Dates, and the abbreviations of months and weekdays."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.grammar import DASHES, noun_after, starts_with_digit, unit_at
from tts_service.text.normalize.cldr.language import Language, join, shared_rule
from tts_service.text.normalize.rules import Match, Period, RuleResult, Split

_YEAR = r"[12]\d{3}"
_UNTIL = (*DASHES, "a", "al", "au")
_is_year = re.compile(_YEAR).fullmatch
_is_day = re.compile(r"(?:[0-2]?\d|3[01])(?:\.?[º°]|er)?").fullmatch
_is_numeric_date = re.compile(r"\d\d?[./-](?:0?[1-9]|1[0-2])(?:[./-]\d{2,4})?").fullmatch


@shared_rule(rf"(\d\d?)([./-])(\d\d?)\2({_YEAR}|\d\d)")
def year_last(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    day, month = int(match[1]), int(match[3])
    if token.previous.lower in language.table.labels:
        return None  # Version 1.2.10.
    if month > 12 and len(match[4]) == 4:
        day, month = month, day
    return say_date(language, token, day, month, match[4])


@shared_rule(rf"({_YEAR})([./-])(\d\d?)\2(\d\d?)(?:T(\d\d:\d\d)[\d:.]*Z?)?")
def year_first(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    if match[5]:
        return Split((token.text.partition("T")[0], match[5]))
    return say_date(language, token, int(match[4]), int(match[3]), match[1])


@shared_rule(r"(\d\d?)([./-])(\d\d?)(\.)?")
def day_and_month(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "30.9." and "el 15/04", but neither "21.5 Grad" nor "1/2 taza"."""
    table, day, mark, month = language.table, match[1], match[2], match[3]
    has_cue = token.previous.lower in table.date_cues or _is_weekday(language, token.before)
    if unit_at(language, token.next) or (token.previous.lower in table.labels and not has_cue):
        return None
    is_padded = day.startswith("0") or (month.startswith("0") and len(day) == 2)
    if mark == "/":
        is_fraction = int(day) < int(month) < 9 and len(month) == 1
        is_part = is_fraction and (token.next.lower == table.of or noun_after(language, token.next))
        is_date = is_padded or month.startswith("0") or (has_cue and not is_part) or int(day) > 12
        is_date &= has_cue or month not in ("5", "7", "10")
    elif mark == "-":
        is_date = has_cue and len(month) == 2 and (is_padded or int(day) > int(month))
    elif table.ordinals_take_period and (match[4] or token.trail.startswith(".")):
        is_date = has_cue or is_padded or not token.after.is_edge
    else:
        is_date = (
            len(month) == 2 and (is_padded or has_cue) and not noun_after(language, token.next)
        )
    return say_date(language, token, int(day), int(month), "") if is_date else None


@shared_rule(r"(0[1-9]|1[0-2])[/.]((?:19|20)\d\d)")
def month_and_year(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    year = language.year(int(match[2]))
    return join(language.months[int(match[1])], language.table.date_link, year)


@shared_rule(r"[0-2]?\d|3[01]")
def day(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads the day before a month's name."""
    link, following = language.table.date_link, token.next
    if token.text == "1" and following.lower in _UNTIL and _starts_date(language, following.next):
        return _day(language, token, 1)
    is_linked = bool(link) and following.lower == link
    if not language.is_month(following.next if is_linked else following) or not int(token.text):
        return None
    return join(_day(language, token, int(token.text)), "" if is_linked else link)


@shared_rule(_YEAR)
def year_after_month(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    if not language.is_month(token.previous) or unit_at(language, token.next):
        return None
    return join(language.table.date_link, language.year(int(token.text)))


@shared_rule(r"(\d0|1[1-9]\d0|20\d0)(ern?)")
def decade(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "1980er"."""
    return language.year(int(match[1])) + match[2]


@shared_rule(r"[^\W\d]{2,4}", Period.EITHER)
def short_name(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "Okt." and "Mo", but only in a date or range, since many of them are words too."""
    if month := language.short_months.get(token.lower):
        before = token.before
        day = before.before if before.lower == language.table.date_link else before
        is_before_day = token.trail == "." and _is_day(token.next.text)
        is_after_day = _is_day(day.text) and day.trail in ("", ".")
        is_weekday = token.lower in language.short_weekdays
        if is_after_day or _is_year(token.next.text) or (is_before_day and not is_weekday):
            return month
    if not (weekday := language.short_weekdays.get(token.lower)):
        return None
    if language.table.capitalizes_nouns and not token.text[0].isupper():
        return None
    after, links = token.after, (*DASHES, language.table.to, language.table.and_, "t/m", "à", "au")
    is_date = _is_numeric_date(after.text) or _starts_date(language, after)
    is_listed = any(
        _is_weekday(language, far if near.lower in links else near) and not near.is_edge
        for near, far in ((after, after.after), (token.before, token.before.before))
    )
    is_marked = token.trail.startswith(".") and starts_with_digit(after)
    is_marked &= token.text not in language.units  # Swiss francs are "Fr." too.
    return weekday if is_date or is_listed or is_marked else None


@shared_rule(r"([^\W\d]{2,10})\.?[-–]([^\W\d]{2,10})")
def name_span(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "Mo–Fr" and "Jan.-März"."""
    for short, full in (
        (language.short_weekdays, language.weekday_names),
        (language.short_months, language.month_names),
    ):
        names = [short.get(name.lower(), name) for name in match.groups()]
        if all(name.lower() in full for name in names):
            return join(names[0], language.table.to, names[1])
    return None


def say_date(language: Language, token: LinkedToken, day: int, month: int, year: str) -> str | None:
    if not (1 <= day <= 31 and 1 <= month <= 12):
        return None
    link = language.table.date_link
    said = join(_day(language, token, day), link, language.months[month])
    if not year:
        return said
    return join(said, link, language.year(int(year) + (2000 if year.startswith("0") else 0)))


def _day(language: Language, token: LinkedToken, value: int) -> str:
    is_elided = token.before.text.endswith("'")  # "L'1 maggio" is "l'uno maggio".
    if value > language.table.last_ordinal_day or is_elided:
        return language.cardinal(value)
    is_declined = language.table.ordinals_take_period
    return language.rank(value, token) if is_declined else language.ordinal(value)


def _is_weekday(language: Language, token: LinkedToken) -> bool:
    return token.lower in language.weekday_names or token.lower in language.short_weekdays


def _starts_date(language: Language, day: LinkedToken) -> bool:
    link = day.after
    month = link.after if link.lower == language.table.date_link else link
    return bool(_is_day(day.text)) and language.is_month(month)
