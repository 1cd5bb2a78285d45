"""Ranges and scores: "12–18", "$30-$45", "9am-5pm", "Mon-Fri"."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import dates, symbols, units
from tts_service.text.normalize.en.money import CURRENCY
from tts_service.text.normalize.en.spelling import NUMBER
from tts_service.text.normalize.en.times import MERIDIEM, has_meridiem
from tts_service.text.normalize.rules import Match, RuleResult, Split, rule
from tts_service.text.wordlists import any_of, words

_END = rf"(?:[-−]?{CURRENCY}?\.?\d[\d.,:/]*[^\d\s–-]{{0,12}}|{MERIDIEM}\.?|noon|midnight)"
_NAME = f"(?i:{any_of(dates.WEEKDAYS | dates.MONTHS)})"
_LABELS = words("option step day week plan tier level item phase part room")
_PRICE = re.compile(rf"({CURRENCY})({NUMBER})")


@rule(rf"({_END}|{_NAME})[-–]({_END}|{_NAME})|(Q\d|\d{{4}}-\d\d-\d\d)[-–](Q\d|\d{{4}}-\d\d-\d\d)")
def numeric(match: Match, token: LinkedToken) -> RuleResult:
    start, end = filter(None, match.groups())
    # The currency is said once, at the end: "five to ten million dollars".
    if price := _PRICE.fullmatch(start):
        end = end if re.match(CURRENCY, end) else price[1] + end
        start = start if re.search(r"\.\d\d$", start) else price[2]
    return Split([start.removesuffix("."), "–", end])


@rule(r"(\d+)[-–](\d+-[a-z]{3,}(?:-[a-z]+)*)")
def before_unit(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "18-24-year-olds"."""
    return Split([match[1], "–", match[2]])


@rule(rf"(?=[A-Z])(?:({_NAME})\.?[-–]({_NAME})|([A-Z]+)–([A-Z]+)|(A)-(Z))")
def names(match: Match, token: LinkedToken) -> RuleResult:
    start, end = filter(None, match.groups())
    return Split([start, "–", end])


@rule(r"[-–]")
def dash(match: Match, token: LinkedToken) -> RuleResult:
    """Reads a dash between the ends of a range as "to". Elsewhere it is punctuation."""
    start, end = token.previous, token.next
    if not token.is_glued and symbols.is_in_equation(token):
        return "minus"
    if not (token.is_glued or _is_spaced_range(start, end)):
        return ""
    return "and" if "between" in token.behind(3)[1:] else "to"


def _is_spaced_range(start: LinkedToken, end: LinkedToken) -> bool:
    """Whether a spaced dash makes a range. It does not in "Option 1 - $50" or "May 5 - 3 PM"."""
    if not (_is_end(start) and _is_end(end)):
        return False
    label = start.previous.lower
    if start.text.isdecimal() and re.match(CURRENCY, end.text):
        return False
    if label in dates.MONTHS:
        return not (has_meridiem(end) or re.search(rf":|\d{MERIDIEM}", end.text))
    return label not in _LABELS or not start.text.isdecimal()


def _is_end(token: LinkedToken) -> bool:
    is_name = token.lower in dates.WEEKDAYS or token.lower in dates.MONTHS
    return is_name or units.is_unit(token) or re.fullmatch(_END, token.text) is not None
