"""Counts, ordinals, negatives, percentages, ratios and powers."""

import re
import unicodedata

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import grammar, spelling, times, units
from tts_service.text.normalize.en.spelling import (
    NUMBER,
    ORDINAL_SUFFIX,
    SIGN,
    cardinal,
    join,
    number,
    signed,
)
from tts_service.text.normalize.rules import Match, RuleResult, Split, rule
from tts_service.text.wordlists import glossary, words

SCALE_LETTERS = glossary("""
    k K = thousand, m M mm MM mn mil = million, b B bn Bn BN = billion, T tn = trillion
""")

_RATIO_WORDS = words("ratio ratios odds scale aspect dilute dilution mix")
_MEETINGS = words("meeting meetings call calls session sessions with coaching chat tutoring")
_AFTER_TIMES = words("a as the more less per daily weekly")
_POWERS = {"2": "squared", "3": "cubed"}


@rule(rf"({SIGN})?({NUMBER})(\+)?")
def plain(match: Match, token: LinkedToken) -> RuleResult:
    sign, amount, or_more = match.groups()
    for mark, unit in (("'", "ft"), ('"', "in")):
        if units.has_mark(token, mark):
            as_adjective = token.previous.lower in grammar.DETERMINERS
            return join(number(amount), units.name(unit, singular=as_adjective or amount == "1"))
    return join(signed(sign, number(amount)), or_more and "plus")


@rule(rf"(\d{{1,12}}|\d{{1,3}}(?:,\d{{3}}){{1,3}}){ORDINAL_SUFFIX}('?s)?")
def ordinal(match: Match, token: LinkedToken) -> RuleResult:
    return spelling.ordinal(int(match[1].replace(",", ""))) + (match[2] or "")


@rule(r"[1-9]\d{0,2}")
def spaced(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "1 500 000". Only a round last group tells it from a code or a list."""
    groups = [token]
    while len(groups) < 5 and re.fullmatch(r"\d{3}", groups[-1].next.text):
        groups.append(groups[-1].next)
    if len(groups) == 1 or groups[-1].text != "000":
        return None
    spoken = number("".join(group.text for group in groups))
    return *spoken.rsplit(" ", 1), *[""] * (len(groups) - 2)


@rule(r"\d+(?:,\d+)+")
def series(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "1,2,3", whose commas do not separate thousands."""
    return ", ".join(map(number, token.text.split(",")))


@rule(rf"({SIGN})?({NUMBER})%(\+)?")
def percentage(match: Match, token: LinkedToken) -> RuleResult:
    return join(signed(match[1], number(match[2])), "percent", match[3] and "plus")


@rule(rf"({NUMBER})([kKmMB]|bn)(\+)?")
def scaled(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "2.5M users", but leaves "4K", "seat 12B" and "100m" to other rules."""
    amount, letter, or_more = match.groups()
    counts = or_more or grammar.is_plural(token.next) or grammar.is_plural(token.next.next)
    if letter == "K" and amount in ("4", "8"):
        return None
    if letter == "m" and not grammar.is_plural(token.next):
        return None
    if counts or letter in ("M", "bn") or "." in amount:
        return join(number(amount), SCALE_LETTERS[letter], or_more and "plus")
    return None


@rule(rf"({NUMBER})([x×])")
def multiplier(match: Match, token: LinkedToken) -> RuleResult:
    compares = token.next.lower.endswith("er") or token.next.lower in _AFTER_TIMES
    return join(number(match[1]), "times" if compares or match[2] == "×" else "X")


@rule(r"(\d\d)ers")
def team(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "49ers"."""
    return number(match[1]).removesuffix("e") + "ers"


@rule(rf"{NUMBER}(?::{NUMBER})+")
def ratio(match: Match, token: LinkedToken) -> RuleResult:
    is_meeting = token.next.lower in _MEETINGS or token.previous.lower in ("my", "our", "your")
    if token.text == "1:1" and is_meeting:
        return "one on one"
    cued = not _RATIO_WORDS.isdisjoint(token.behind(3) + token.ahead(1))
    if times.CLOCK.fullmatch(token.text) and (not cued or times.has_meridiem(token)):
        return None
    return " to ".join(map(number, token.text.split(":")))


@rule(rf"({SIGN})?(\d(?:\.\d+)?)[eE]([-−+])?(\d{{1,3}})")
def scientific(match: Match, token: LinkedToken) -> RuleResult:
    sign, mantissa, exponent_sign, exponent = match.groups()
    if not (exponent_sign or "." in mantissa or token.text.startswith("1e")):
        return None
    scale = signed(exponent_sign, cardinal(int(exponent)))
    return f"{signed(sign, number(mantissa))} times ten to the power of {scale}"


@rule(r"([A-Za-z\d.]+)(?:(?:\^|\*\*)(-?\w+)|(⁻?[⁰¹²³⁴-⁹]+))")
def power(match: Match, token: LinkedToken) -> RuleResult:
    base, exponent = match[1], unicodedata.normalize("NFKC", match[2] or match[3])
    if match[3] and base.isalpha() and len(base) > 2:
        return Split([base, exponent])  # A footnote's mark.
    base = base.upper() if base.isalpha() and len(base) <= 2 else base
    if exponent in _POWERS:
        return Split([base, _POWERS[exponent]])
    return Split([base, "to", "the", "power", "of", exponent])
