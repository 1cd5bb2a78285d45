"""Symbols and sums, and the last resort for a token that no rule takes."""

import re
import unicodedata
from itertools import groupby

from tts_service.text.english import grammar, units
from tts_service.text.english.rule import Match, Said, Split, any_of, glossary, rule
from tts_service.text.english.spelling import NUMBER, digits, join, number
from tts_service.text.english.tokens import Token

_NAMES = glossary(r"""
    & = and, @ = at, # = hash, % = percent, ‰ = per mille, + = plus, − = minus, × = times,
    ÷ = divided by, ± +/- +/ = plus or minus, ≠ != = is not equal to, ≈ = approximately,
    < = less than, > = greater than, ≤ <= = less than or equal to, ≥ >= = greater than or equal to,
    / ⁄ = slash, \ = backslash, ^ = caret, √ = the square root of, ∞ = infinity, π = pi,
    ° = degrees, ℃ = degrees Celsius, ℉ = degrees Fahrenheit, § = section, §§ = sections,
    ¶ = paragraph, © = copyright, № = number, → -> => ⇒ = to, ¥ = yen, ¢ = cents
""") | {"=": "equals", "==": "equals"}
_BEFORE_FIGURE = glossary(
    "~ ≈ = about, < = less than, > = more than, ≤ <= = at most, ≥ >= = at least"
)
_PAUSES = frozenset(",;:—–…!?()")
_SILENT = frozenset("|~¬")
_KEYS = ("press", "dial", "the", "hit", "by")


@rule(any_of(_NAMES.keys() | {"*", "~"}))
def alone(match: Match, token: Token) -> Said:
    symbol = token.text
    between_figures = grammar.has_digit(token.previous) and grammar.has_digit(token.next)
    is_key = token.previous.lower in _KEYS or token.next.lower == "key"
    match symbol:
        case "*":
            return "times" if between_figures or is_in_equation(token) else "star" if is_key else ""
        case "~":
            return "to" if between_figures else "about" if grammar.has_digit(token.next) else ""
        case "#" if is_key and not grammar.has_digit(token.next):
            return "hash" if token.day_first else "pound"
        case "#":
            return "number" if token.previous.text or grammar.has_digit(token.next) else "hash"
        case "/" if between_figures and is_in_equation(token):
            return "divided by"
        case "/" if grammar.has_digit(token.previous) and token.next.text.isalpha():
            return "per"
        case ">" | "→" if grammar.is_capitalized(token.previous) and grammar.is_capitalized(
            token.next
        ):
            return "then" if symbol == ">" else "to"
        case "<" | ">" | "≤" | "≥" | "<=" | ">=" if (
            len(token.previous.text) == 1 or between_figures
        ):
            return f"is {_NAMES[symbol]}"
        case "^" if between_figures:
            return "to the power of"
    return _NAMES[symbol]


@rule(r"[x×]")
def times_or_by(match: Match, token: Token) -> Said:
    left, right = token.previous, token.next
    if not ((grammar.has_digit(left) or units.is_unit(left)) and grammar.has_digit(right)):
        return None
    is_size = token.is_glued or units.is_measure(right.next) or units.is_unit(left)
    return "by" if is_size and not is_in_equation(token) else "times"


@rule(rf"{NUMBER}(?:[x×]{NUMBER})+[a-z]{{0,3}}")
def dimensions(match: Match, token: Token) -> Said:
    """Reads "1920x1080", but not the hexadecimal "0x10"."""
    return None if token.text.startswith("0x") else Split(re.split(r"(?<=\d)([x×])", token.text))


@rule(rf"({any_of(_BEFORE_FIGURE)})([^\w~≈<>≤≥=]{{0,2}}\d[^<>]*)")
def comparison(match: Match, token: Token) -> Said:
    return Split([*_BEFORE_FIGURE[match[1]].split(), match[2]])


@rule(r"[\w(√-][\w.,()^$%√+−×÷*/=<>≤≥≠≈-]+")
def equation(match: Match, token: Token) -> Said:
    if grammar.OPERATORS.isdisjoint(token.text.strip("*")):
        return None
    pieces = re.split(r"([<>=]=|[-+−×÷*/=<>≤≥≠≈])", token.text)
    return Split("−" if piece == "-" and "=" in token.text else piece for piece in pieces)


def is_in_equation(token: Token) -> bool:
    near = token.behind(4) + token.ahead(4)
    return not grammar.OPERATORS.isdisjoint(near) or "equals" in near


def piece_by_piece(text: str) -> str:
    """Reads any text at all: its letters as they are, its digits and symbols by name."""
    if text.isalpha() and text != "π":
        return text
    spoken = ""
    for kind, characters in groupby(text, _kind):
        run = "".join(characters)
        if kind == "letter":
            said = run.strip("'")
        elif kind == "digit":
            said = number(run) if len(run) < 5 and run[0] != "0" else digits(run)
        else:
            said = join(*map(_name, dict.fromkeys(run)))
        spoken += f" {said}" if said else "," * (not _PAUSES.isdisjoint(run) and spoken[-1:] != ",")
    return spoken.strip(" ,")


def _kind(character: str) -> str:
    if character.isdecimal():
        return "digit"
    is_letter = character == "'" or unicodedata.category(character)[0] in "LM"
    return "letter" if is_letter and character != "π" else "symbol"


def _name(symbol: str) -> str:
    if symbol in _NAMES:
        return _NAMES[symbol]
    category = unicodedata.category(symbol)
    if category[0] == "N":
        value = unicodedata.numeric(symbol, 0)
        return number(f"{abs(value):.3f}".rstrip("0").rstrip("."))
    if category in ("Sc", "Sm") and symbol not in _SILENT:
        return unicodedata.name(symbol, "").lower().removesuffix(" sign")
    return ""
