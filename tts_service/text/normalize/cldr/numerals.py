"""Ordinals, Roman numerals, fractions, ranges and scores."""

import re
import unicodedata

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr import quantities
from tts_service.text.normalize.cldr.grammar import (
    DASHES,
    counted_gender,
    noun_after,
    ranked_gender,
    starts_with_digit,
    unit_at,
)
from tts_service.text.normalize.cldr.language import Language, join, shared_rule, spread
from tts_service.text.normalize.cldr.quantities import NUMBER, SIGN
from tts_service.text.normalize.cldr.table import Gender
from tts_service.text.normalize.rules import Match, RuleResult, Split
from tts_service.text.wordlists import words

ORDINAL_MARK = "ᵗʰ"
"""Makes an ordinal of the digits before it in any language. `say-as` writes it."""
ROMAN = r"(?=[IVXLCDM])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})"
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_WHOLE = r"[1-9]\d{0,2}(?:[.']\d{3}){1,3}|\d{1,10}"
_FRACTION = rf"(\d{{1,6}})[/⁄]({_WHOLE})"
_VULGAR = "[¼-¾⅐-⅞]"
_is_weather = re.compile(
    r"temp[eé]rat|m[aá](?:x|ss)im|m[ií]nim|(?:máx|mín|hace|hará|faz|fará|fait)$"
).match
_BETWEEN = words("zwischen entre tra fra tussen")


@shared_rule(rf"({_WHOLE})\.?([^\W\d]{{1,5}}|°)")
def ordinal(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "3.º", "1re" and "21ste"."""
    suffix, suffixes = unicodedata.normalize("NFKC", match[2]), language.table.ordinal_suffixes
    if match[2] in ("°", "º") and _is_degrees(language, match, token):
        return None
    if match[2] in ("o", "a", "e") and token.previous.lower in language.table.labels:
        return None  # Room 3a.
    if match[2] != ORDINAL_MARK and suffix not in suffixes:
        return None
    gender = suffixes.get(suffix) or ranked_gender(language, token)
    plural = "s" if suffix.endswith("s") else ""
    return language.rank(_integer(match[1]), token, gender) + plural


@shared_rule(r"(\d{1,4})(\.)?")
def dotted_ordinal(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads the "3." of "am 3. Mai". A period that ends the sentence has no word after it."""
    table, following = language.table, token.after
    if not (table.ordinals_take_period and (match[2] or token.trail.startswith("."))):
        return None
    has_article = token.previous.lower in table.articles
    if (following.is_edge and not has_article) or (len(match[1]) == 4 and int(match[1]) % 1000):
        return None
    is_named = language.is_month(following) or language.is_ordinal_noun(following.lower)
    is_item = token.before.is_edge or token.before.trail in (":", ";")
    if is_item and not is_named and following.lower not in (*DASHES, table.to, table.and_):
        return f"{language.ordinal(int(match[1]))}ns,"
    return language.rank(int(match[1]), token, ranked_gender(language, token))


@shared_rule(rf"({ROMAN})(e|er|re|ère|ème|ᵉ|ᵉʳ|°|º|ª)?")
def roman(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads a numeral where a neighbour shows it to be one, since "CD" and "Le" are words too."""
    table, numeral, before = language.table, match[1], token.previous
    value = roman_value(numeral)
    is_small = not numeral.strip("IVX")
    is_plain = is_small and len(numeral) > 1 and numeral not in ("XXX", "VI")
    is_ruler = before.lower in table.kings or before.lower in table.queens
    if is_ruler and is_small and before.text[0].isupper():
        gender = Gender.FEMININE if before.lower in table.queens else Gender.MASCULINE
        if value > table.last_ordinal_ruler:
            return language.cardinal(value)
        return table.ruler_article(language.ordinal(value, gender), token, gender)
    is_named = bool(language.is_ordinal_noun(token.after.lower))
    if match[2]:
        is_ordinal = is_plain or (is_small and is_named) or token.text in ("Ier", "Ire", "Ière")
        return language.rank(value, token, ranked_gender(language, token)) if is_ordinal else None
    if before.lower in table.labels:
        is_numeral = is_small or len(numeral) > 3
        return language.cardinal(value) if is_numeral else None
    has_article = before.lower in table.articles
    if is_small and is_named + is_plain + has_article > 1:
        return language.rank(value, token, ranked_gender(language, token))
    return language.cardinal(value) if is_plain and not before.text.isupper() else None


@shared_rule(rf"({SIGN})?(\d{{1,6}})")
def mixed_number(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "1 1/2"."""
    part = re.fullmatch(r"([1-9])[/⁄](\d{1,4})", _plain_fraction(token.next.text))
    if not part or int(part[1]) >= int(part[2]):
        return None
    table, last = language.table, token.next
    gender = counted_gender(language, last, 1)
    sign, unit = table.minus if match[1] else "", unit_at(language, last.next)
    whole = join(sign, language.cardinal(int(match[2]), gender))
    if part[0] in ("1/2", "1⁄2"):
        said = table.and_a_half(whole, last, gender or Gender.MASCULINE)
    else:
        said = join(whole, table.and_, say_fraction(language, int(part[1]), int(part[2])))
    if not (unit or (gender and table.of and last.next.text.isalpha())):
        return spread(said, 2)
    name = unit.plural if unit else last.next.text
    if not table.of:
        return *spread(said, 2), name
    # The Romance languages put the noun first: "una hora y media".
    if match[2] == "1":
        name = unit.singular if unit else name.removesuffix(table.plural_ending)
    return whole, name, said.removeprefix(whole).strip()


@shared_rule(rf"({SIGN}?\d*)({_VULGAR})(.*)")
def vulgar_fraction(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    return Split((match[1], _plain_fraction(match[2]), match[3]))


@shared_rule(rf"({SIGN})?{_FRACTION}")
def fraction(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    table, top, bottom = language.table, int(match[2]), _integer(match[3])
    if token.text == "24/7" or 1900 < top < 2100:
        return join(language.year(top), language.year(bottom))
    sign, unit = table.minus if match[1] else "", unit_at(language, token.next)
    if bottom in (10, 20) and top > 3 and not (unit or token.next.lower == table.of != ""):
        return None  # A mark, which `rating` reads.
    gender = counted_gender(language, token, 1)
    is_half = (top, bottom) == (1, 2) and gender is not None
    if is_half and gender:
        said = table.half(language.count(1, token, gender), token, gender)
    else:
        said = say_fraction(language, top, bottom)
    if not unit:
        return join(sign, said)
    name = unit.singular if is_half else language.linked(table.of, unit.singular)
    return join(sign, said), join(name, quantities.rate(language, token.next))


@shared_rule(rf"({NUMBER})/(5|10|20|100)")
def rating(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "4,5/5"."""
    amount = quantities.Amount.parse(match[1], groups_with_comma=False)
    if amount is None:
        return None
    said = quantities.say(language, amount, token, None)
    return join(said, language.table.out_of, language.cardinal(int(match[2])))


@shared_rule(r"(\d{1,3})([-–:])(\d{1,3})")
def score(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "2:1" and "3-1". With a dash, rising numbers are a range unless one is zero."""
    first, second = int(match[1]), int(match[3])
    is_rising = first < second and (first or counted_gender(language, token, 2))
    if match[2] != ":" and (is_rising or unit_at(language, token.next)):
        return None
    return join(language.cardinal(first), language.table.against, language.cardinal(second))


@shared_rule(rf"({SIGN}?[€$£]?\d[\d.,:'/]*[^\d\s–-]{{0,4}}(?:\d\d)?)[-–]([€$£]?\d[^–-]*)")
def span(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Splits "3-5", "8:30–18:00" and "3.-5."."""
    return Split((match[1], "–", match[2]))


@shared_rule("[-–]")
def dash(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads a dash as a range or a minus. Any other is silent, and so a pause."""
    table = language.table
    if not any(map(str.isdecimal, token.after.text[:2])) and not token.is_glued:
        return ""
    if "=" in token.ahead(4):
        return table.minus
    if _BETWEEN.intersection(token.behind(3)):
        return table.and_
    return table.inflect_to(token) if table.inflect_to else table.to


@shared_rule(rf"({NUMBER})([x×])(\d.*|/\D.*)?")
def product(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "3x" and "20x30"."""
    if match[3]:
        is_rate = match[3].startswith("/")
        return Split((match[1] + "x", match[3]) if is_rate else (match[1], "×", match[3]))
    if not (match[1].isdecimal() and len(match[1]) < 7):
        return None
    value, times = int(match[1]), language.noun(language.table.times)
    number = language.count(value, LinkedToken(match[1]), times.gender)
    return join(number, times.singular if value == 1 else times.plural)


@shared_rule(rf"({NUMBER})(%)?-?([^\W\d]{{2,}})")
def with_suffix(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "3-fach" and "20%ige" as one word."""
    amount = quantities.Amount.parse(match[1], groups_with_comma=False)
    if not (amount and language.is_suffix(match[3])):
        return None
    number = quantities.say(language, amount, LinkedToken(""), Gender.NEUTER)
    return number + (language.units["%"].singular.lower() if match[2] else "") + match[3]


@shared_rule("x")
def by(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    is_product = starts_with_digit(token.previous) and starts_with_digit(token.next)
    return language.table.symbols["×"] if is_product else None


def say_fraction(language: Language, top: int, bottom: int) -> str:
    table = language.table
    names = None
    if top < bottom <= table.largest_ordinal and bottom > 1:
        names = table.denominator(bottom, language.cardinal(bottom), language.ordinal(bottom))
    if names is None:
        return join(language.cardinal(top), table.out_of, language.cardinal(bottom))
    parts = language.noun(names)
    number = language.count(top, LinkedToken(""), Gender.MASCULINE)
    return join(number, parts.singular if top == 1 else parts.plural)


def _is_degrees(language: Language, match: Match, token: LinkedToken) -> bool:
    """Whether "°" or "º" means degrees. Each is often typed for the other."""
    if token.next.lower in ("c", "f", "celsius", "fahrenheit"):
        return match[2] == "°" or _integer(match[1]) > 9 or len(token.next.text) > 1
    if token.previous.lower in language.table.articles or language.is_month(token.next):
        return False
    if any(map(_is_weather, token.behind(5))):
        return True
    return match[2] == "°" and not (_integer(match[1]) <= 10 and noun_after(language, token.next))


def roman_value(numeral: str) -> int:
    values = [_ROMAN_VALUES[letter] for letter in numeral]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))


def _integer(digits: str) -> int:
    return int(re.sub(r"\D", "", digits))


def _plain_fraction(text: str) -> str:
    """The text with "½" written as "1⁄2"."""
    return unicodedata.normalize("NFKC", text) if re.fullmatch(_VULGAR, text) else text
