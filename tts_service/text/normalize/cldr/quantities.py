"""Numbers, alone or with a scale word, a unit or a currency."""

import re
from dataclasses import dataclass

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.grammar import (
    DASHES,
    counted_gender,
    noun_after,
    starts_with_digit,
    unit_at,
)
from tts_service.text.normalize.cldr.language import MOST_DIGITS, Language, Noun, join, shared_rule
from tts_service.text.normalize.cldr.table import Gender
from tts_service.text.normalize.rules import Match, Period, RuleResult, Split

SIGN = "[-−–+]"
NUMBER = r"\d+(?:[.,']\d+)*"
NO_CENTS = (",-", ",–", ",--", ".-", ".–")
"""What follows a round price: "5,- €"."""
_SCALED_CURRENCY = re.compile(r"(k|K|M|Mds?|Mrd|Mio)([€$£])")
_PRICE_PER = re.compile(rf"({NUMBER})(/\D.*)")
_AMOUNT = re.compile(
    rf"""(?P<sign>{SIGN})?
    (?P<whole>[1-9]\d{{0,2}}(?P<group>[.,'])\d{{3}}(?:(?P=group)\d{{3}})*|\d+)
    (?:(?!(?P=group))(?P<mark>[.,])(?P<decimals>\d+))?""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Amount:
    sign: str
    whole: int
    mark: str
    decimals: str

    @staticmethod
    def parse(text: str, *, groups_with_comma: bool) -> "Amount | None":
        match = _AMOUNT.fullmatch(text)
        if not match:
            return None
        sign, whole, group, mark, decimals = match.groups("")
        if whole.count(",") == 1 and not (mark or groups_with_comma):
            whole, mark, decimals = whole.partition(",")
        whole = whole.replace(group, "")
        return Amount(sign, int(whole), mark, decimals) if len(whole) <= MOST_DIGITS else None


@shared_rule(rf"{SIGN}?{NUMBER}", Period.EITHER)
def quantity(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    amount = Amount.parse(token.text, groups_with_comma=language.table.groups_with_comma)
    if amount is None:
        return None
    if scaled := _SCALED_CURRENCY.fullmatch(token.next.text):
        token.next.split(scaled.groups())  # "M€" is read as "M €".
    scale = language.scales.get(token.next.text)
    holder = token.next.next if scale else token.next
    if token.trail in NO_CENTS and (unit := unit_at(language, token.after)):
        # The voice pauses at the comma, so the currency goes before it.
        return join(*_measure(language, amount, token, unit), rate(language, token.after)), ""
    if unit := unit_at(language, holder):
        number, *names = _measure(language, amount, token, unit, token.next.text)
        names[-1] = join(names[-1], rate(language, holder))
        return number, *names
    gender = counted_gender(language, token, amount.whole)
    if scale and not scale.is_spelled(token.next.text):
        return say(language, amount, token, gender), _name(language, scale, amount)
    if _is_year(language, token, amount.whole):
        return language.year(amount.whole)
    return say(language, amount, token, gender)


@shared_rule(rf"({SIGN})?([^\d\s-]{{1,4}})", Period.EITHER)
def currency_first(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "€ 5" and "R$ 1,5 milhão"."""
    currency, number = language.units.get(match[2]), token.next
    if not (currency and currency.is_currency) or currency.is_spelled(match[2]):
        return None
    if priced := _PRICE_PER.fullmatch(number.text):
        number = number.split(priced.groups())
    groups_with_comma = language.table.groups_with_comma or match[2] == "$"
    amount = Amount.parse((match[1] or "") + number.text, groups_with_comma=groups_with_comma)
    if amount is None:
        return None
    last = number.next.next
    upper = Amount.parse(last.text, groups_with_comma=groups_with_comma)
    if upper and number.next.text in DASHES:
        lower = say(language, amount, token, currency.gender)
        said = join(*_measure(language, upper, last, currency))
        return lower, "", language.table.to, said
    scale = language.scales.get(number.next.text)
    shares = _measure(language, amount, token, currency, number.next.text)
    following = number.next.next if scale else number.next
    if (named := unit_at(language, following)) and named.is_currency and following.text.isalpha():
        # In "$5 MXN", the code says which currency the sign means.
        shares = [*_measure(language, amount, token, named, number.next.text), ""]
    return tuple(shares)


@shared_rule(rf"({SIGN}?[^\d\s.,-]{{1,4}})({SIGN}?\d.*)")
def glued_currency(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    currency = language.units.get(match[1].lstrip("-−–+"))
    if not (currency and currency.is_currency):
        return None
    return Split((match[1], *re.split(r"(?<=\d)(?:([-–])(?=\d)|(?=[kKM]$))", match[2], maxsplit=1)))


@shared_rule(rf"({SIGN}?{NUMBER})(?:,[-–]+)?([^\d.,'-].*)")
def glued_unit(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Splits "12kg" and "5/Monat"."""
    number, rest = match.groups()
    is_unit = rest.partition("/")[0] in language.units or rest in language.scales
    if is_unit or _SCALED_CURRENCY.fullmatch(rest) or re.fullmatch(r"/[^\W\d]\w*", rest):
        return Split((number, rest))
    return None


@shared_rule(r"([12])(m)(\d\d)")
def height(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Splits "1m80"."""
    return Split(match.groups())


@shared_rule(r"([^\W\d]{3,})/([^\W\d]+)")
def noun_per(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "2 veces/día"."""
    return join(match[1], rate(language, token)) if starts_with_digit(token.previous) else None


@shared_rule(r"[^\d/].{0,6}(?:/.+)?|/(?:[^\W\d]\w*)?|[°º]", Period.EITHER)
def lone_unit(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads a unit after a number in words, or after none: "zehn km", "pro kg"."""
    if token.text.startswith("/"):
        is_rate = starts_with_digit(token.before) or token.before.text in language.units
        if token.text == "/":
            return language.table.per if token.before.text in language.units else None
        return rate(language, token) if is_rate else None
    symbol = token.text.partition("/")[0]
    unit = language.units.get(token.text) or language.units.get(symbol)
    if unit is None or unit.is_spelled(symbol):
        return None
    is_word = symbol.isalpha() and (len(symbol) == 1 or re.search("[aeiouy]|^[A-Z]+$", symbol))
    is_abbreviated = token.trail.startswith(".") and symbol.istitle() and len(symbol) > 2
    if is_word and not is_abbreviated and not unit.is_currency:
        return None
    if unit.is_currency and symbol.isalpha() and symbol not in ("EUR", "USD", "CHF"):
        return None
    before = token.previous.lower
    is_one = before == language.table.per or before in language.ones
    is_one |= starts_with_digit(token.next) and not unit.is_currency  # The place "km 32".
    return join(unit.singular if is_one else unit.plural, rate(language, token))


def say(language: Language, amount: Amount, token: LinkedToken, gender: Gender | None) -> str:
    table = language.table
    sign = table.symbols["+"] if amount.sign == "+" else table.minus if amount.sign else ""
    if not amount.decimals:
        return join(sign, language.count(amount.whole, token, gender))
    mark = table.point if amount.mark == "." and table.point else table.comma
    is_short = len(amount.decimals) <= table.longest_decimals
    decimals = language.padded(amount.decimals) if is_short else language.digits(amount.decimals)
    return join(sign, language.cardinal(amount.whole), mark, decimals)


def rate(language: Language, token: LinkedToken) -> str:
    """The "per month" of "€/month"."""
    if token.text in language.units:
        return ""
    names = token.text.split("/")[1:]
    return join(*(_per(language, name) for name in names if name))


def _per(language: Language, written: str) -> str:
    """The "per" and what follows a slash: a unit, a word or "100km"."""
    count, name = re.split(r"(?<!\d)(?=\D|$)|(?<=\d)(?!\d)", written, maxsplit=1)
    if unit := language.units.get(name):
        name = unit.plural if count else unit.singular
    return language.linked(language.table.per, join(language.padded(count), name))


def _measure(
    language: Language,
    amount: Amount,
    token: LinkedToken,
    unit: Noun,
    scale_word: str = "",
) -> list[str]:
    """The words for the number, for its scale word if it has one, and for its unit."""
    if scale := language.scales.get(scale_word):
        is_thousands = scale.singular == scale.plural
        gender = unit.gender if is_thousands else scale.gender
        name = unit.plural if is_thousands else language.linked(language.table.of, unit.plural)
        scale_word = scale_word if scale.is_spelled(scale_word) else _name(language, scale, amount)
        return [say(language, amount, token, gender), scale_word, name]
    if unit.is_currency and 0 < len(amount.decimals) <= 2:
        return _price(language, amount, token, unit)
    name = _name(language, unit, amount)
    if amount.whole and not amount.whole % 10**6 and not amount.decimals:
        name = language.linked(language.table.of, name)
    return [say(language, amount, token, unit.gender), name]


def _price(language: Language, amount: Amount, token: LinkedToken, currency: Noun) -> list[str]:
    whole = Amount(amount.sign, amount.whole, "", "")
    cents = Amount("" if amount.whole else amount.sign, int(amount.decimals.ljust(2, "0")), "", "")
    if not cents.whole:
        return _measure(language, whole, token, currency)
    if not amount.whole:
        if currency.cents:
            return _measure(language, cents, token, currency.cents)
        return [say(language, amount, token, None), _name(language, currency, amount)]
    # German declines the "ein" of "einen Euro", but not that of "ein Euro fünfzig".
    alone = LinkedToken(token.text)
    number, name = _measure(language, whole, alone, currency)
    link = language.table.cents_link
    if currency.cents and (link or currency != language.units["€"]):
        return [number, join(name, link, *_measure(language, cents, alone, currency.cents))]
    return [number, join(name, link, language.cardinal(cents.whole))]


def _name(language: Language, noun: Noun, amount: Amount) -> str:
    if language.table.singular_below_two:
        return noun.singular if amount.whole < 2 else noun.plural
    return noun.singular if amount.whole == 1 and not amount.decimals else noun.plural


def _is_year(language: Language, token: LinkedToken, value: int) -> bool:
    if len(token.text) != 4 or not token.text.isdecimal():
        return False
    before = token.previous
    if before.lower in language.table.year_cues or language.is_month(before):
        return value % 100 > 0 or not noun_after(language, token.next)
    if before.lower in language.table.labels:
        return False
    return value > 1900 or (value > 1400 and not noun_after(language, token.next))
