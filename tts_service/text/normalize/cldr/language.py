"""`Language`: a table joined with CLDR's number words, months, units and currencies."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TypeAlias

from babel import Locale
from babel.numbers import get_currency_name
from babel.units import format_unit
from unicode_rbnf import RbnfEngine

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.symbols import CURRENCIES, LOWER_CASE_CURRENCIES, UNITS
from tts_service.text.normalize.cldr.table import Gender, LanguageTable
from tts_service.text.normalize.rules import Match, Period, Rule, RuleResult

MOST_DIGITS = 15
"""unicode-rbnf works in floats, so a longer number is read digit by digit."""
_LONG_THOUSANDS = re.compile(r"(?<=tausend)(?=\w{16})|(?<=\w{24}tausend)\B|(?<=\w{16}mila)\B")


@dataclass(frozen=True, slots=True)
class Noun:
    """A unit, currency or scale word."""

    singular: str
    plural: str
    gender: Gender | None
    """None if the number before it stands alone, as before "por ciento"."""
    cents: "Noun | None" = None
    is_currency: bool = False

    def is_spelled(self, text: str) -> bool:
        """Whether the text is the noun itself, and no symbol for it."""
        return text.lower() in (self.singular.lower(), self.plural.lower())


class Language:
    """One language's words. Making one reads CLDR's files, which takes tens of milliseconds."""

    def __init__(self, table: LanguageTable) -> None:
        self.table = table
        primary = table.locale.partition("_")[0]
        has_own_rules = table.locale in RbnfEngine.get_supported_languages()
        self._rules = RbnfEngine.for_language(table.locale if has_own_rules else primary)
        self._respellings = [(re.compile(old), new) for old, new in table.respellings]
        self._genders = [(gender, re.compile(nouns)) for gender, nouns in table.genders.items()]
        self.is_code_cue = re.compile(table.code_cues).fullmatch
        self.is_ordinal_noun = re.compile(table.ordinal_nouns or "(?!)").fullmatch
        self.is_suffix = re.compile(table.suffixes or "(?!)").fullmatch
        self._digits = [self.cardinal(digit) for digit in range(10)]
        genders = (Gender.MASCULINE, Gender.FEMININE)
        self.ones = {self.count(1, LinkedToken(""), gender) for gender in genders}

        locale, parent = Locale.parse(table.locale), Locale.parse(primary)
        self.months: Mapping[int, str] = dict(locale.months["format"]["wide"])
        self.month_names = {name.lower() for name in self.months.values()}
        self.month_names |= {name.lower() for name in parent.months["format"]["wide"].values()}
        self.short_months = _short_names(self.months, parent.months["format"]["abbreviated"])
        weekdays = locale.days["format"]["wide"]
        self.weekday_names = {name.lower() for name in weekdays.values()}
        self.short_weekdays = _short_names(weekdays, parent.days["format"]["abbreviated"])

        self.scales = self._with_names(self._nouns(table.scales))
        self.units = self._nouns(_unit_names(locale) | dict(table.units))
        """Units and currencies, by symbol."""
        self.units |= self._nouns(_currency_names(locale), is_currency=True)
        self.units |= self._with_names(self._nouns(table.currencies, is_currency=True))
        self.units |= {code.lower(): self.units[code] for code in LOWER_CASE_CURRENCIES}
        abbreviations = (*table.leading, *table.trailing, *table.before_number)
        self.short_forms = {
            form.lower().rstrip(".")
            for form in (*abbreviations, *self.units, *self.short_months, *self.short_weekdays)
        }

    def cardinal(self, value: int, gender: Gender | None = None) -> str:
        """The number as it is counted or, given a gender, as it stands before a noun."""
        if gender and self.table.has_gendered_rules:
            return self._spell(value, f"spellout-cardinal-{gender.value}")
        return self._spell(value, "spellout-numbering")

    def count(self, value: int, token: LinkedToken, gender: Gender | None) -> str:
        """The cardinal, inflected for its place in the sentence."""
        words = self.cardinal(value, gender)
        return self.table.inflect_cardinal(words, token, gender) if gender else words

    def ordinal(self, value: int, gender: Gender = Gender.MASCULINE) -> str:
        if not 0 < value <= self.table.largest_ordinal:
            return self.cardinal(value)
        suffix = f"-{gender.value}" if self.table.has_gendered_rules else ""
        return self._spell(value, f"spellout-ordinal{suffix}")

    def rank(self, value: int, token: LinkedToken, gender: Gender = Gender.MASCULINE) -> str:
        """The ordinal, inflected for its place in the sentence."""
        return self.table.inflect_ordinal(self.ordinal(value, gender), token, gender)

    def year(self, value: int) -> str:
        if not (self.table.hundred and 1100 <= value < 2000):
            return self.cardinal(value)
        century, rest = divmod(value, 100)
        return self.cardinal(century) + self.table.hundred + (self.cardinal(rest) if rest else "")

    def digits(self, text: str) -> str:
        """The digits in the text, one by one."""
        return " ".join(self._digits[int(each)] for each in text if each.isdecimal())

    def padded(self, digits: str) -> str:
        """A number with its leading zeros said: "zero five"."""
        rest = digits.lstrip("0")
        if not rest or len(rest) > MOST_DIGITS:
            return self.digits(digits)
        return join(self.digits(digits[: -len(rest)]), self.cardinal(int(rest)))

    def linked(self, preposition: str, noun: str) -> str:
        """The noun after its preposition: "de dólares", "d'euros"."""
        phrase = join(preposition, noun)
        for pattern, replacement in self.table.elisions:
            phrase = re.sub(pattern, replacement, phrase)
        return phrase

    def gender(self, noun: str) -> Gender:
        """A guess at a noun's gender, from its ending and a list of exceptions."""
        noun = noun.lower()
        return next((g for g, nouns in self._genders if nouns.fullmatch(noun)), Gender.MASCULINE)

    def is_month(self, token: LinkedToken) -> bool:
        return token.lower in self.month_names or token.lower in self.short_months

    def noun(self, names: str, *, is_currency: bool = False) -> Noun:
        """The noun for a glossary's "dollar/dollars:cent/cents"."""
        names, _, cents = names.partition(":")
        singular, _, plural = names.partition("/")
        words = singular.split()
        head = next((w for w in words if w.istitle()), "") if self.table.capitalizes_nouns else ""
        is_rate = words[0] in ("por", "pour", "per")
        gender = None if is_rate else self.gender(head or words[0].partition("-")[0])
        return Noun(
            singular, plural or singular, gender, self.noun(cents) if cents else None, is_currency
        )

    def _nouns(self, names: Mapping[str, str], *, is_currency: bool = False) -> dict[str, Noun]:
        return {key: self.noun(each, is_currency=is_currency) for key, each in names.items()}

    @staticmethod
    def _with_names(nouns: dict[str, Noun]) -> dict[str, Noun]:
        """The nouns by their names too, so that "2,50 Euro" is read as "2,50 €" is."""
        names = {name: noun for noun in nouns.values() for name in (noun.singular, noun.plural)}
        return {name.lower(): noun for name, noun in names.items()} | names | nouns

    def _spell(self, value: int, rule_set: str) -> str:
        words = self._rules.format_number(value, ruleset_names=[rule_set]).text
        for pattern, replacement in self._respellings:
            words = pattern.sub(replacement, words)
        # The verbalizer would cut a word of over 50 letters anywhere.
        return _LONG_THOUSANDS.sub(" ", words) if len(words) > 45 else words


SharedRule: TypeAlias = Callable[[Language], Rule]
_Reader: TypeAlias = Callable[[Language, Match, LinkedToken], RuleResult]


def shared_rule(pattern: str, period: Period = Period.STOP) -> Callable[[_Reader], SharedRule]:
    """As `rules.rule`, for a function that is given the language first."""
    compiled = re.compile(pattern)
    return lambda read: lambda language: Rule(compiled, partial(read, language), period)


def join(*parts: str) -> str:
    return " ".join(filter(None, parts))


def spread(words: str, count: int) -> tuple[str, ...]:
    """The words shared out in order among `count` tokens, so that each can have its own time."""
    each = words.split()
    edges = [-(-len(each) * at // count) for at in range(count + 1)]
    return tuple(" ".join(each[start:end]) for start, end in pairwise(edges))


def _short_names(wide: Mapping[int, str], short: Mapping[int, str]) -> dict[str, str]:
    """Full names by CLDR's abbreviations and by their first three or four letters."""
    names = {short[key].rstrip(".").lower(): name for key, name in wide.items()}
    starts = [(name[:length].lower(), name) for name in wide.values() for length in (3, 4)]
    if len(wide) == 12:
        names |= {s: name for s, name in starts if sum(s == other for other, _ in starts) == 1}
    return {key: name for key, name in names.items() if key != name.lower()}


def _unit_names(locale: Locale) -> dict[str, str]:
    def name(unit: str, count: int) -> str:
        return " ".join(format_unit(count, unit, locale=locale).lstrip("12").split())

    names = {unit: f"{name(unit, 1)}/{name(unit, 2)}" for unit in set(UNITS.values())}
    return {symbol: names[unit] for symbol, unit in UNITS.items()}


def _currency_names(locale: Locale) -> dict[str, str]:
    return {
        symbol: "/".join(get_currency_name(code, count, locale) for count in (1, 2))
        for symbol, code in CURRENCIES.items()
    }
