"""Prices, with a currency's sign or code before or after them."""

from dataclasses import dataclass, replace

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import grammar
from tts_service.text.normalize.en.numbers import SCALE_LETTERS
from tts_service.text.normalize.en.spelling import NUMBER, SIGN, join, number, signed
from tts_service.text.normalize.rules import Match, Period, RuleResult, Split, rule
from tts_service.text.wordlists import any_of, words


@dataclass(frozen=True, slots=True)
class Currency:
    one: str
    many: str
    cent: str = ""
    cents: str = ""

    def of(self, country: str) -> "Currency":
        return replace(self, one=f"{country} {self.one}", many=f"{country} {self.many}")


_DOLLAR = Currency("dollar", "dollars", "cent", "cents")
_PESO = Currency("peso", "pesos", "centavo", "centavos")
_WRITTEN_AS = {
    "$": _DOLLAR,
    "US$ USD": _DOLLAR.of("U S"),
    "C$ CA$ CAD": _DOLLAR.of("Canadian"),
    "A$ AU$ AUD": _DOLLAR.of("Australian"),
    "NZ$ NZD": _DOLLAR.of("New Zealand"),
    "HK$ HKD": _DOLLAR.of("Hong Kong"),
    "S$ SGD": _DOLLAR.of("Singapore"),
    "£ GBP": Currency("pound", "pounds", "penny", "pence"),
    "€ EUR": Currency("euro", "euros", "cent", "cents"),
    "¥ JPY": Currency("yen", "yen"),
    "CNY RMB": Currency("yuan", "yuan"),
    "₹ INR Rs": Currency("rupee", "rupees", "paisa", "paise"),
    "₩ KRW": Currency("won", "won"),
    "₽": Currency("ruble", "rubles"),
    "₺": Currency("lira", "lira"),
    "₪ ILS": Currency("shekel", "shekels"),
    "₦ NGN": Currency("naira", "naira"),
    "฿ THB": Currency("baht", "baht"),
    "₫ VND": Currency("dong", "dong"),
    "₴ UAH": Currency("hryvnia", "hryvnias"),
    "₿ BTC": Currency("bitcoin", "bitcoin"),
    "₱": _PESO,
    "MX$ MXN": _PESO.of("Mexican"),
    "R$ BRL": Currency("real", "reais", "centavo", "centavos"),
    "CHF": Currency("Swiss franc", "Swiss francs"),
    "SEK": Currency("Swedish krona", "Swedish kronor"),
    "AED": Currency("dirham", "dirhams"),
    "ZAR": Currency("rand", "rand", "cent", "cents"),
    "¢": Currency("cent", "cents"),
}
CURRENCIES = {form: currency for forms, currency in _WRITTEN_AS.items() for form in forms.split()}
CURRENCY = any_of(CURRENCIES)
_CONTINENTAL = r"\d{1,3}(?:\.\d{3}){2,}|(?:\d{1,3}(?:\.\d{3})+|\d+),\d\d"
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_PRICE_CUES = words("cost costs only just pay paid save for")


@rule(rf"({SIGN})?({CURRENCY})([-−])?({NUMBER})({any_of(SCALE_LETTERS)})?(\+)?")
def price(match: Match, token: LinkedToken) -> RuleResult:
    sign, currency, inner_sign, amount, letter, or_more = match.groups()
    first, *rest = _read(token, amount, CURRENCIES[currency], SCALE_LETTERS.get(letter, ""))
    return join(signed(sign or inner_sign, first), or_more and "plus"), *rest


@rule(rf"{SIGN}?({CURRENCY})?({_CONTINENTAL})({CURRENCY})?")
def continental_price(match: Match, token: LinkedToken) -> RuleResult:
    """Swaps the marks of "1.234,50 €". Away from a currency, they could as well make a list."""
    if match[1] or match[3] or token.next.text in CURRENCIES:
        return Split([token.text.translate(_SWAPPED_MARKS)])
    return None


@rule(rf"({SIGN}?{NUMBER})({CURRENCY})|(\d\d?)p")
def glued_currency(match: Match, token: LinkedToken) -> RuleResult:
    if match[3]:
        is_price = not grammar.is_american(token.region) or token.previous.lower in _PRICE_CUES
        return join(number(match[3]), "pence") if is_price else None
    return Split(match.groups()[:2])


@rule(rf"({SIGN})?({NUMBER})({any_of(SCALE_LETTERS)})?")
def amount_then_currency(match: Match, token: LinkedToken) -> RuleResult:
    name = token.next.next if _scale(token.next) else token.next
    if name.text not in CURRENCIES or grammar.is_amount(name.next):
        return None
    first, *rest = _read(token, match[2], CURRENCIES[name.text], SCALE_LETTERS.get(match[3], ""))
    return signed(match[1], first), *rest


@rule(CURRENCY, Period.ABBREVIATION)
def currency_then_amount(match: Match, token: LinkedToken) -> RuleResult:
    amount = token.next
    is_continental = continental_price.pattern.fullmatch(amount.text)
    written = amount.text.translate(_SWAPPED_MARKS) if is_continental else amount.text
    if not (parts := amount_then_currency.pattern.fullmatch(written)):
        return None
    scale = SCALE_LETTERS.get(parts[3], "")
    first, *rest = _read(amount, parts[2], CURRENCIES[token.text], scale)
    return *signed(parts[1], first).split(" ", 1), *rest


def _read(token: LinkedToken, amount: str, currency: Currency, scale: str) -> list[str]:
    """Words for the amount's token, then for a scale word and a currency's name that follow it."""
    scale_word = "" if scale else _scale(token.next)
    last = token.next if scale_word else token
    named = last.next.text in CURRENCIES or last.next.lower in (currency.one, currency.many)
    if named:
        last = last.next
        currency = CURRENCIES.get(last.text, currency)
    as_adjective = grammar.describes_noun(token, last)
    if scale or scale_word:
        spoken, name = join(number(amount), scale), currency.one if as_adjective else currency.many
    else:
        spoken, name = _exact(amount, currency, as_adjective)
    shares = [spoken, scale_word] if scale_word else [spoken]
    return [*shares, name] if named else [*shares[:-1], f"{shares[-1]} {name}"]


def _exact(amount: str, currency: Currency, as_adjective: bool) -> tuple[str, str]:
    """The first number, and the rest: "two" and "dollars fifty cents"."""
    whole, _, decimals = amount.replace(",", "").partition(".")
    whole, cents = whole.lstrip("0"), decimals.rstrip("0").ljust(2, "0")
    if len(cents) > 2 or (cents != "00" and not currency.cent):
        return number(amount), currency.many
    name = currency.one if whole == "1" or as_adjective else currency.many
    if cents == "00":
        return number(whole or "0"), name
    cent_name = currency.cent if cents == "01" or as_adjective else currency.cents
    if not whole:
        return number(cents), cent_name
    if len(whole) > 2 and not as_adjective:
        # A long price takes one "and", which shows where the cents begin.
        return number(whole).replace(" and ", " "), f"{name} and {number(cents)} {cent_name}"
    return number(whole), f"{name} {number(cents)} {cent_name}"


def _scale(token: LinkedToken) -> str:
    if token.lower in grammar.SCALES:
        return token.lower
    return SCALE_LETTERS.get(token.text, "") if token.text != "mm" else ""
