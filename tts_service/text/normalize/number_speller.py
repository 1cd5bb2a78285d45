"""Numbers as words, in any language that CLDR has spell-out rules for.

It uses no context. It is for voices, such as MMS, that cannot read digits at all.
"""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

import regex
from babel import Locale, UnknownLocaleError
from babel.numbers import get_group_symbol
from babel.units import get_unit_name
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from tts_service.errors import Reason, TurnError
from tts_service.text.language import primary_subtag

_RULE_LANGUAGES = {"nb": "no", "zlm": "ms"}
"""Languages whose spell-out rules are filed under another tag."""
_MOST_DIGITS = 12
_FEWER_DIGITS = {"ak": 8, "ff": 4, "ga": 4, "lt": 5, "sl": 3, "zu": 1}
"""Lower digit limits: beyond them, unicode-rbnf gives different numbers the same words."""
_POINTS = {"kk": "үтір", "ky": "үтүр", "pl": "przecinek", "ru": "запятая"}
"""The word for the decimal point, where unicode-rbnf reads decimals wrongly and cannot give it."""

_NUMBER = regex.compile(r"((?<![\w%])[-−])?(\d+(?:[.,]\d+)*)")
_OTHER_NUMERAL = regex.compile(r"(\d{0,12})([\p{No}\p{Nl}])")
_AMOUNT = regex.compile(r"(\p{Sc})(\d[\d.,]*\d|\d)")
_SIGN = regex.compile(r"[%\p{Sc}]")


class NumberSpeller:
    """Writes numbers as cardinals, and long ones or those with a leading zero digit by digit."""

    def __init__(self, language: str) -> None:
        self._language = language
        primary = primary_subtag(language)
        primary = _RULE_LANGUAGES.get(primary, primary)
        is_known = primary in RbnfEngine.get_supported_languages()
        self._rules = RbnfEngine.for_language(primary) if is_known else None
        self._most_digits = _FEWER_DIGITS.get(primary, _MOST_DIGITS)
        self._point = _POINTS.get(primary)
        self._group, self._signs = ",", {}
        with suppress(UnknownLocaleError, ValueError):
            locale = Locale.parse(primary)
            self._group, self._signs = get_group_symbol(locale), _sign_names(locale)

    def regroup(self, words: Sequence[str]) -> list[str]:
        """Where spaces group digits, move "1 200 000" into its first word and empty the others."""
        words, start = list(words), 0
        for index, word in enumerate(words if self._group.isspace() else ()):
            number = f"{words[start]} {word}"
            if index and regex.fullmatch(r"[-−]?[1-9]\d{0,2}( \d{3})+(,\d+)?\W*", number):
                words[start], words[index] = number, ""
            else:
                start = index
        return [regex.sub(r"(?<=^\W?[\d ]+) (?=\d{3}\b)", "", word) for word in words]

    def spell(self, text: str) -> str:
        """The text with its numbers, currency signs and "%" as words, set off by spaces."""
        text = _OTHER_NUMERAL.sub(_as_digits, _AMOUNT.sub(r"\2\1", text))
        text = _NUMBER.sub(lambda match: f" {self._signed(match)} ", text)
        return _SIGN.sub(lambda sign: f" {self._signs.get(sign[0], sign[0])} ", text)

    def _signed(self, match: regex.Match[str]) -> str:
        try:
            words = self._unsigned(match[2])
            if match[1]:
                words = self._words(-1).replace(self._words(1), words, 1)
        except RbnfError as error:
            language = repr(self._language) if self._language else "this voice's language"
            raise TurnError(
                Reason.UNSUPPORTED_OPTION,
                f"There are no words for {match[0]!r} in {language}. Write it out in words.",
            ) from error
        return " ".join(regex.split(r"[-,\s\u200b]+", words))

    def _unsigned(self, number: str) -> str:
        group = regex.escape(self._group)
        if regex.fullmatch(rf"(?!0)\d{{1,3}}({group}\d{{2,3}})*{group}\d{{3}}(\D\d+)?", number):
            number = number.replace(self._group, "")
        parts = regex.split(r"[.,]", number)
        if len(parts) != 2:
            return " ".join(map(self._whole, parts))
        return f"{self._whole(parts[0])} {self._point or self._find_point()} {self._each(parts[1])}"

    def _whole(self, digits: str) -> str:
        is_code = len(digits) > self._most_digits or not int(digits[0])
        return self._each(digits) if is_code else self._words(int(digits))

    def _each(self, digits: str) -> str:
        return " ".join(self._words(int(digit)) for digit in digits)

    def _find_point(self) -> str:
        zero = self._words(0)
        return self._words(Decimal("0.01")).split(zero)[1]

    def _words(self, number: int | Decimal) -> str:
        if self._rules is None:
            raise RbnfError(self._language)
        return self._rules.format_number(number).text


def _as_digits(numeral: regex.Match[str]) -> str:
    """A numeral in digits. A fraction adds to the number before it ("1½"); "10²" stays two."""
    digits, value = numeral[1], unicodedata.numeric(numeral[2], 0)
    if not value % 1:
        return f"{digits} {value:.0f} "
    return f" {round(int(digits or 0) + value, 2)} "


def _sign_names(locale: Locale) -> dict[str, str]:
    names = {sign: locale.currencies.get(code) for code, sign in locale.currency_symbols.items()}
    names["%"] = get_unit_name("concentr-percent", "long", locale)
    return {sign: name for sign, name in names.items() if name}
