"""The normalizer for a language with no rules, but with names of its own in CLDR.

It names units, currencies and months, which a voice would otherwise spell or skip. The digits are
left to the voice: CLDR cannot tell which case or gender a number needs.
"""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import cache

from babel import Locale, localedata
from babel.core import get_global
from babel.dates import format_date
from babel.numbers import get_currency_name, get_currency_unit_pattern, get_decimal_symbol
from babel.units import format_unit

from tts_service.text.language import primary_subtag
from tts_service.text.normalize.cldr.symbols import UNITS
from tts_service.text.normalize.generic import GenericNormalizer
from tts_service.text.normalize.protocol import SpokenForm
from tts_service.text.normalize.spaced_numbers import group_spaced_numbers
from tts_service.text.tokens import Token
from tts_service.text.wordlists import words

_SYMBOLS = words("km cm mm m² km² m³ ml kg mg km/h m/s °C °F kW kWh kcal GHz MB GB TB")
"""The symbols that are no word or suffix in any language."""
_NUMBER = r"[-−]?[0-9]{1,12}(?:[.,][0-9]{1,6}){0,4}"
_QUANTITY = re.compile(rf"({_NUMBER})(\D{{0,6}})|([^\w\s-])({_NUMBER})")
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)|(\d\d?)([./])(\d\d?)\5(\d{4})", re.ASCII)
_DATE_ABBREVIATION = re.compile(r"\s[^\W\d]{1,3}\.(?!\S)")


class MeasureNormalizer(GenericNormalizer):
    """A `Normalizer` that turns "5 км" into "5 километров"."""

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self._names = _load(primary_subtag(language))

    @staticmethod
    def knows(language: str) -> bool:
        return primary_subtag(language) in _languages()

    @staticmethod
    def preload() -> None:
        """Reads the data that all languages share, which is larger than any one's own."""
        _languages()
        localedata.load("root")
        get_global("parent_exceptions")

    def normalize(self, tokens: Sequence[Token]) -> list[SpokenForm]:
        forms = super().normalize(tokens)
        start = 0
        for token, count in group_spaced_numbers(tokens, ""):
            first, start = start, start + count
            if token.substitute:
                continue
            if said := self._names.date(token.core):
                forms[first] = SpokenForm(said)
            elif match := _QUANTITY.fullmatch(token.core):
                number, symbol = match[1] or match[4], match[2] or match[3]
                following = tokens[start] if start < len(tokens) and not token.trail else None
                if symbol and count == 1 and (name := self._names.unit(symbol, number)):
                    forms[first] = SpokenForm(f"{number} {name}")
                elif not symbol and following and (name := self._name_of(following, number)):
                    forms[start] = SpokenForm(name)
        return forms

    def _name_of(self, token: Token, number: str) -> str:
        return "" if token.lead or token.substitute else self._names.unit(token.core, number)


class _Names:
    """One language's names for units, currencies and dates."""

    def __init__(self, locale: Locale) -> None:
        self._locale = locale
        self._point = get_decimal_symbol(locale)
        self._units = {symbol: UNITS[symbol] for symbol in _SYMBOLS}
        for unit in list(self._units.values()):
            own = self._after_number(format_unit(1, unit, "short", locale=locale))
            if len(own) > 1 and not own.isascii():
                self._units[own] = unit
        # A symbol in letters may be a word, and "$" may be any of a dozen currencies.
        self._currencies = {
            symbol: code
            for code, symbol in locale.currency_symbols.items()
            if not symbol.isascii() and (len(symbol) > 1 or not symbol.isalpha())
        }
        self._is_day_first = locale.date_formats["short"].pattern.startswith("d")
        self._names_months = not locale.months["format"]["wide"][1].startswith("M01")

    def unit(self, symbol: str, number: str) -> str:
        """The name of a unit or currency after this number, or "" if CLDR has none to go there."""
        if symbol not in self._units and symbol not in self._currencies:
            return ""
        whole, _, decimals = number.partition(self._point)
        count = Decimal(re.sub(r"\D", "", whole) + "." + re.sub(r"\D", "", decimals))
        if code := self._currencies.get(symbol):
            name = get_currency_name(code, count, self._locale)
            is_after = get_currency_unit_pattern(code, count, self._locale).startswith("{0}")
            return name if is_after and name != code else ""
        measure = format_unit(count, self._units[symbol], format="0", locale=self._locale)
        name = self._after_number(measure)
        return "" if name in UNITS else name

    def date(self, text: str) -> str:
        """A numeric date with its month named, or "" if the text is none."""
        match = _DATE.fullmatch(text)
        if not (match and self._names_months and (match[1] or self._is_day_first)):
            return ""
        year, month, day = map(int, match.group(1, 2, 3) if match[1] else match.group(7, 6, 4))
        try:
            said = format_date(date(year, month, day), "long", self._locale)
        except ValueError:
            return ""
        return " ".join(_DATE_ABBREVIATION.sub("", said).split())

    @staticmethod
    def _after_number(measure: str) -> str:
        match = re.fullmatch(r"\d+\s*(\D+)", measure)
        return " ".join(match[1].split()) if match else ""


@cache
def _languages() -> frozenset[str]:
    return frozenset(name for name in localedata.locale_identifiers() if "_" not in name)


@cache
def _load(language: str) -> _Names:
    return _Names(Locale(language))
