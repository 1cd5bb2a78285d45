"""Years, decades and spans of years."""

import re

from tts_service.text.english import dates, grammar, spelling, units
from tts_service.text.english.rule import Match, Said, rule, words
from tts_service.text.english.spelling import cardinal, join, pairs, plural
from tts_service.text.english.tokens import Token

_YEAR_CUES = words("in since year circa early mid late spring summer fall autumn winter fiscal fy")
_COUNT_CUES = words("""
    is are was were equals total totals about approximately roughly nearly over under than only
    exactly plus minus times have has had score = + × * ÷ −
""")
_DECADE_CUES = words(
    "the my your his her their our early mid late low high upper lower and or to –"
)
_ERAS = words("ad bc ce bce a.d b.c c.e b.c.e")
_YEAR = r"(?:1\d|20)\d\d"


def is_count(token: Token) -> bool:
    """Whether a figure says how many, going by what follows it or the range that it opens."""
    if token.next.lower in ("–", "-", "to") and grammar.has_digit(token.next.next):
        token = token.next.next
        if not grammar.is_amount(token):
            return not token.text[0].isdecimal() or not token.text.endswith("0s")
    return units.is_unit(token.next) or grammar.is_plural(token.next)


@rule(r"[1-9]\d{2,3}")
def year(match: Match, token: Token) -> Said:
    value, previous = int(token.text), token.previous.lower
    if token.next.lower in _ERAS or previous in _ERAS:
        return pairs(token.text)
    if not 1000 < value < 2100 or units.is_unit(token.next):
        return None
    near = token.behind(2)
    recent = 1900 < value < 2040
    cued = previous in _YEAR_CUES or "year" in near or any(word in dates.MONTHS for word in near)
    if not (cued or (recent and previous in grammar.DETERMINERS)):
        in_sum = previous in _COUNT_CUES or token.next.text in ("+", "×", "*", "÷", "=", "−")
        if is_count(token) or (in_sum and not recent):
            return None
    if token.next.text == "s" or 1000 < value < 1010:
        return spelling.year(value)
    return pairs(token.text) if value < 2000 else spelling.year(value)


@rule(r"(\d{1,3}0)'?s|(\d{1,3}0)")
def decade(match: Match, token: Token) -> Said:
    """Reads "1970s", "'90s" and "her 30s", but leaves "a 30s delay" to `units`."""
    if match[2]:
        parted = token.next.text == "s" and re.fullmatch(_YEAR, token.text)
        return tuple(plural(pairs(token.text)).split(" ", 1)) if parted else None
    value = match[1]
    if len(value) == 4 or "'" in token.lead + token.text or token.next.lower == "of":
        return plural(pairs(value)).removeprefix("one " if token.next.lower == "of" else "")
    in_list = token.after.lower in _DECADE_CUES and token.after.after.lower.endswith("0s")
    cued = token.before.lower in _DECADE_CUES or token.before.lower.endswith("0s") or in_list
    return plural(cardinal(int(value))) if cued or token.next.lower in ("music", "style") else None


@rule(rf"({_YEAR})[-–/]({_YEAR}|\d\d)")
def span(match: Match, token: Token) -> Said:
    start, end = match.groups()
    previous = token.previous.lower
    if end <= start[-len(end) :] and end != "00":
        month = dates.spell_month(int(end)) if "-" in token.text else None
        return month and join(month, dates.spell_year(start))
    if is_count(token) and previous not in grammar.DETERMINERS:
        return None
    link = "and" if previous == "between" else "to"
    return join(dates.spell_year(start), link, dates.spell_year(end))
