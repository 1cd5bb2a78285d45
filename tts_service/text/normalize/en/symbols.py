"""Symbols and sums, and the fallback for a token that no rule takes."""

import re
import unicodedata
from itertools import groupby

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import grammar, units
from tts_service.text.normalize.en.spelling import NUMBER, digits, join, letters, number
from tts_service.text.normalize.rules import Match, RuleResult, Split, rule
from tts_service.text.wordlists import any_of, glossary, words

_NAMES = glossary(r"""
    & = and, @ = at, # = hash, % = percent, ‰ = per mille, + = plus, − = minus, × = times,
    ÷ = divided by, ± +/- +/ = plus or minus, ≠ != = is not equal to, ≈ = approximately,
    < = less than, > = greater than, ≤ <= = less than or equal to, ≥ >= = greater than or equal to,
    / ⁄ = slash, \ = backslash, ^ = caret, √ = the square root of, ∞ = infinity, π = pi,
    ° = degrees, ℃ = degrees Celsius, ℉ = degrees Fahrenheit, § = section, §§ = sections,
    ¶ = paragraph, © = copyright, № = number, → -> => ⇒ = to, ¥ = yen, ¢ = cents
""") | {"=": "equals", "==": "equals"}
_BEFORE_NUMBER = glossary(
    "~ ≈ = about, < = less than, > = more than, ≤ <= = at most, ≥ >= = at least"
)
_HEDGES = words("about around approximately approx roughly")
_PAUSES = frozenset(",;:—–…!?()")
_SILENT = frozenset("|~¬")
_SIZED = words("""
    resolution size sized measures dimensions screen display paper photo print room pan sheet grid
""")
_BEFORE_KEY = words("press pressing dial dialing dialling hit tap push enter by then or the")


@rule(any_of(_NAMES.keys() | {"*", "~"}))
def alone(match: Match, token: LinkedToken) -> RuleResult:
    left, right = token.previous, token.next
    after_number, before_number = grammar.has_digit(left), grammar.has_digit(right)
    between_numbers = after_number and before_number
    between_names = grammar.is_capitalized(left) and grammar.is_capitalized(right)
    is_key = left.lower in _BEFORE_KEY or right.lower == "key"
    match token.text:
        case "*" if between_numbers or is_in_equation(token):
            return "times"
        case "*" if is_key:
            return "star"
        case "#" if is_key and not before_number and right.lower != "of":
            return hash_key(token)
        case "#" if before_number or left.text:
            return "number"
        case "~" if before_number:
            return "to" if after_number else "about"
        case "/" if between_numbers and is_in_equation(token):
            return "divided by"
        case "/" if after_number and right.text.isalpha():
            return "per"
        case "^" if between_numbers:
            return "to the power of"
        case ">" if between_names:
            return "then"
        case "<" | ">" | "≤" | "≥" | "<=" | ">=" if between_numbers or len(left.text) == 1:
            return f"is {_NAMES[token.text]}"
    return _NAMES.get(token.text, "")


@rule(r"[x×]")
def times_or_by(match: Match, token: LinkedToken) -> RuleResult:
    has_length_mark = token.before.trail in ("'", '"')
    left, right = token.before if has_length_mark else token.previous, token.next
    if not ((grammar.has_digit(left) or units.is_unit(left)) and grammar.has_digit(right)):
        return None
    is_measured = has_length_mark or any(map(units.is_length, [left, *right.onward(4)]))
    is_named_size = not _SIZED.isdisjoint(token.behind(5) + token.ahead(2))
    is_size = token.is_glued or is_measured or is_named_size
    has_result = not {"=", "equals"}.isdisjoint(token.behind(4) + token.ahead(4))
    return "by" if is_size and not has_result else "times"


@rule(r"(AB|[A-DO])([+−])?")
def signed_letter(match: Match, token: LinkedToken) -> RuleResult:
    """Reads the blood type "O-" and the grade "B+"."""
    if not (match[2] or token.trail.startswith("-")):
        return None
    near = token.behind(6) + token.ahead(2)
    if match[1] in ("O", "AB") or "blood" in near:
        return join(letters(match[1]), "positive" if match[2] == "+" else "negative")
    is_grade = match[2] != "+" and token.previous.lower in ("a", "an")
    return f"{match[1]} minus" if is_grade else None


@rule(rf"{NUMBER}(?:[x×]{NUMBER})+[a-z]{{0,3}}")
def dimensions(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "1920x1080", but not the hexadecimal "0x10"."""
    return None if token.text.startswith("0x") else Split(re.split(r"(?<=\d)([x×])", token.text))


@rule(rf"({any_of(_BEFORE_NUMBER)})([^\w~≈<>≤≥=]{{0,2}}\d[^<>]*)")
def comparison(match: Match, token: LinkedToken) -> RuleResult:
    is_hedged = match[1] in "~≈" and token.previous.lower in _HEDGES
    return Split([*([] if is_hedged else _BEFORE_NUMBER[match[1]].split()), match[2]])


@rule(r"[\w(√-][\w.,()^$%√+−×÷*/=<>≤≥≠≈-]+")
def equation(match: Match, token: LinkedToken) -> RuleResult:
    if grammar.OPERATORS.isdisjoint(token.text.strip("*")):
        return None
    pieces = re.split(r"([<>=]=|[-+−×÷*/=<>≤≥≠≈])", token.text)
    return Split("−" if piece == "-" and "=" in token.text else piece for piece in pieces)


def hash_key(token: LinkedToken) -> str:
    """The name of a phone's "#" key."""
    return "pound" if grammar.is_american(token.region) else "hash"


def is_in_equation(token: LinkedToken) -> bool:
    """Whether it stands between numbers or one-letter names, with an operator close by."""
    near = token.behind(4) + token.ahead(4)
    sides = (token.before, token.after)
    has_operands = all(grammar.has_digit(side) or len(side.text) == 1 for side in sides)
    return has_operands and ("equals" in near or not grammar.OPERATORS.isdisjoint(near))


def piece_by_piece(text: str) -> str:
    """Reads any text at all: its letters as they are, its digits and symbols by name."""
    if text.isalpha() and text != "π":
        return text
    spoken = ""
    for kind, characters in groupby(text, _kind):
        run = "".join(characters)
        if kind == "letter":
            name = run.strip("'")
        elif kind == "digit":
            name = number(run) if len(run) < 5 and run[0] != "0" else digits(run)
        else:
            name = join(*map(_name, dict.fromkeys(run)))
        if name:
            spoken += f" {name}"
        elif not (_PAUSES.isdisjoint(run) or spoken.endswith(",")):
            spoken += ","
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
