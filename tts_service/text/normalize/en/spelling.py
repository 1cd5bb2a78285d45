"""The words for a number or a run of letters, once a rule has decided how it is meant."""

from collections.abc import Sequence
from functools import lru_cache

from unicode_rbnf import RbnfEngine

NUMBER = r"(?:(?:\d{1,3}(?:,\d\d)*(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)"
"""A pattern for "7", "1,247.50", ".5" and the Indian "1,00,000"."""
SIGN = r"[-−–+±]"
ORDINAL_SUFFIX = r"(?i:st|nd|rd|th)"

_ENGINE = RbnfEngine.for_language("en")
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SIGNS = {"-": "minus", "−": "minus", "–": "minus", "+": "plus", "±": "plus or minus"}
_SCALES = ("thousand", "million", "billion", "trillion", "quadrillion", "quintillion")
_MOST_DIGITS = 3 * (len(_SCALES) + 1)


def join(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def cardinal(value: int) -> str:
    """A whole number, with "and" before the last tens and units only: "two thousand and five"."""
    tens_and_units = value % 100
    if value > 100 and tens_and_units:
        return f"{cardinal(value - tens_and_units)} and {cardinal(tens_and_units)}"
    if value < 1000:
        return _spell(value, "spellout-numbering")
    # The library divides in floating point, so it gets three digits at a time.
    power = (len(str(value)) - 1) // 3
    head, rest = divmod(value, 1000**power)
    return join(
        _spell(head, "spellout-numbering"), _SCALES[power - 1], cardinal(rest) if rest else ""
    )


def ordinal(value: int) -> str:
    """The ordinal of a value under a trillion."""
    return _spell(value, "spellout-ordinal")


def year(value: int) -> str:
    return _spell(value, "spellout-numbering-year")


def number(written: str) -> str:
    """Reads what `NUMBER` matches. One too long to have a name is read digit by digit."""
    whole, _, decimals = written.replace(",", "").partition(".")
    named = 0 < len(whole) <= _MOST_DIGITS
    return join(
        cardinal(int(whole)) if named else digits(whole), decimals and "point", digits(decimals)
    )


def signed(sign: str | None, spoken: str) -> str:
    return join(_SIGNS[sign] if sign else "", spoken)


def digits(written: str) -> str:
    return " ".join(_DIGITS[int(digit)] for digit in written if digit.isdecimal())


def grouped(written: str, longest: int = 5) -> str:
    """Dictates digits and letters one by one, in groups if there are more than `longest`."""
    names = [digits(character) or character.upper() for character in written]
    return " ".join(with_pauses(names) if len(names) > longest else names)


def with_pauses(names: Sequence[str]) -> list[str]:
    """The names with a comma after every three or four, so that a listener can write them down."""
    size = 4 if len(names) % 4 == 0 else 3
    # A name left over joins the last group, which gives a phone number its 3-3-4.
    ends = range(size, len(names) - 1, size)
    return [name + "," * (count in ends) for count, name in enumerate(names, 1)]


def two_digits(written: str) -> str:
    """The second half of a time or a year: "oh five", "forty five"."""
    if written[0] != "0":
        return cardinal(int(written))
    return "oh oh" if written == "00" else f"oh {digits(written[1])}"


def pairs(written: str) -> str:
    """Reads digits in pairs, as for a room or a flight: "two fourteen", "twelve oh five"."""
    if len(written) > 4 or (written[0] == "0" and len(written) > 1):
        return digits(written)
    if len(written) < 3 or written.endswith("000"):
        return cardinal(int(written))
    last = "hundred" if written.endswith("00") else two_digits(written[-2:])
    return f"{cardinal(int(written[:-2]))} {last}"


def letters(written: str) -> str:
    return " ".join(letter.upper() for letter in written if letter.isalpha())


def plural(spoken: str) -> str:
    """The plural of a number's name: "eighties", "sixes", "thirds"."""
    if spoken.endswith("y"):
        return spoken[:-1] + "ies"
    return spoken + ("es" if spoken.endswith("x") else "s")


@lru_cache(maxsize=4096)
def _spell(value: int, ruleset: str) -> str:
    return _ENGINE.format_number(value, ruleset_names=[ruleset]).text.replace("-", " ")
