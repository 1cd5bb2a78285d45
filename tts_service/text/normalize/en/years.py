"""Years, decades and spans of years."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import dates, grammar, spelling, units
from tts_service.text.normalize.en.spelling import cardinal, join, pairs, plural
from tts_service.text.normalize.rules import Match, RuleResult, rule
from tts_service.text.wordlists import words

_YEAR_CUES = words("in since year circa early mid late spring summer fall autumn winter fiscal fy")
_TIME_PREPOSITIONS = words("by from to until through before after during")
_VERBS_OF_AMOUNT = words("is are was were have has had")
_DECADE_CUES = words(
    "the my your his her their our early mid late low high upper lower and or to –"
)
_ERAS = words("ad bc ce bce a.d b.c c.e b.c.e")
_YEAR = r"(?:1\d|20)\d\d"


@rule(r"[1-9]\d{2,3}")
def year(match: Match, token: LinkedToken) -> RuleResult:
    value, previous = int(token.text), token.previous.lower
    if token.next.lower in _ERAS or previous in _ERAS:
        return pairs(token.text)
    if not 1000 < value < 2100 or units.is_unit(token.next):
        return None
    near = token.behind(2)
    recent = 1900 < value < 2040
    cued = previous in _YEAR_CUES or "year" in near or any(word in dates.MONTHS for word in near)
    # "By 2030 prices rise" counts no prices, where "by 2000 points" does count.
    cued |= recent and value % 50 != 0 and previous in _TIME_PREPOSITIONS
    if cued or (recent and previous in grammar.DETERMINERS):
        return spelling.year(value)
    is_amount = previous in _VERBS_OF_AMOUNT or grammar.is_in_sum(token)
    return None if units.is_count(token) or (is_amount and not recent) else spelling.year(value)


@rule(r"0\d")
def short(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "'09"."""
    return dates.spell_year(token.text) if token.lead == "'" and "'" not in token.trail else None


@rule(r"(\d{1,3}0)'?s|(\d{1,3}0)")
def decade(match: Match, token: LinkedToken) -> RuleResult:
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
def span(match: Match, token: LinkedToken) -> RuleResult:
    start, end = match.groups()
    previous = token.previous.lower
    if end <= start[-len(end) :] and end != "00":
        month = dates.spell_month(int(end)) if "-" in token.text else None
        return month and join(month, dates.spell_year(start))
    if units.is_count(token) and previous not in grammar.DETERMINERS:
        return None
    link = "and" if previous == "between" else "to"
    return join(dates.spell_year(start), link, dates.spell_year(end))
