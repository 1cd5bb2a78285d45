"""Phone and card numbers: digit by digit, with a pause after each group."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import acronyms, symbols, units
from tts_service.text.normalize.en.spelling import cardinal, digits, grouped, join
from tts_service.text.normalize.rules import Match, RuleResult, rule
from tts_service.text.wordlists import words

_GROUPS = r"\+?\d[\d().-]*"
_SHAPES = re.compile(
    r"""
      (?:1[-. ]?)?(?:\(\d{3}\)[- ]?|\d{3}[-. ])\d{3}[-. ]\d{4}(?:-\d{1,4})?  # North American
    | \+(?=(?:\D*\d){8})\d+(?:[-. ()]{1,2}\d+)*                              # international
    | (?=(?:\D*\d){9})\(?0\d{1,4}\)?(?:[- ]\d{2,8}){1,4}                     # with a trunk zero
    | \d{3}-(?!\d\d00|\d\d50)\d{4} | 555-\d{4}                               # local, not "500-1000"
    | \d{3}-\d\d-\d{4}                                                       # Social Security
    | \d{5}-(?!\d000)\d{4}                                                   # ZIP+4
    | (?!(?:19|20)\d\d[- ](?:19|20))\d{4}(?:[- ]\d{4}){2,3}                  # a card, not years
    | (?=(?:\D*\d){7})\d+(?:-\d+){3,}                                        # ISBN and the like
    """,
    re.VERBOSE,
)
_NORTH_AMERICAN = re.compile(r"1[2-9]\d\d[2-9]\d{6}")
# A country's code has one, two or three digits, and none is the start of another.
_COUNTRY = re.compile(r"([17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3})(\d+)")
_YEAR_OR_SUM = re.compile(r"(?:19|20)\d\d|[1-9]\d*0")
_MOST_TOKENS = 6
_CALLING = words("call calling called dial dialing dialling text ring phone contact press")


@rule(_GROUPS)
def phone(match: Match, token: LinkedToken) -> RuleResult:
    run = [token]
    while len(run) < _MOST_TOKENS and run[-1].trail in ("", ")"):
        if not re.fullmatch(_GROUPS, run[-1].after.text):
            break
        run.append(run[-1].after)
    while run and not _SHAPES.fullmatch(" ".join(map(_with_brackets, run))):
        run.pop()
    if not run or (len(run) == 1 and len(token.text) == 8 and units.is_count(token)):
        return None
    *groups, last = run
    # A bracket between two groups already makes a pause.
    shares = (spell(group.text, False) + "," * (group.next is group.after) for group in groups)
    return *shares, spell(last.text)


@rule(r"x(\d{1,5})")
def extension(match: Match, token: LinkedToken) -> RuleResult:
    return (
        f"extension {digits(match[1])}" if re.search(r"\d[-.]\d{4}$", token.before.text) else None
    )


@rule(r"(?=\*\d{2,3}$|.*#$)(\*)?(\d+)(#)?")
def star_code(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "*67" and "4821#"."""
    star, keys, hash_key = match.groups()
    return join(star and "star", grouped(keys), hash_key and symbols.hash_key(token))


@rule(r"(?:[xX]{3,}-?)+(\d{4})")
def masked_card(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "xxxx-xxxx-4242"."""
    is_introduced = token.previous.lower in ("ending", "in", "with")
    return join("" if is_introduced else "ending in", digits(match[1]))


@rule(r"(\+)?1-?(8\d\d)((?:-|(?=[A-Z]{7}))[A-Z\d]+(?:-[A-Z\d]+)*)")
def vanity(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "1-800-FLOWERS"."""
    plus, area, rest = match.groups()
    runs = re.findall(r"\d+|[A-Z]+", rest)
    name = join(*(digits(run) or acronyms.spell(run) for run in runs))
    return join(plus and "plus", f"one, {spell(area, ends_number=False)}, {name}")


@rule(r"\d{3,11}")
def service(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "911", and any number that is there to be dialled."""
    is_dialled = token.text == "911" or token.previous.lower in _CALLING
    is_dialled |= token.previous.lower == "to" and token.behind(3)[2] == "text"
    is_dialled |= token.previous.lower == "or" and token.behind(3)[2] in _CALLING
    is_dialled |= token.previous.lower in ("enter", "type") and not _YEAR_OR_SUM.fullmatch(match[0])
    is_dialled |= re.fullmatch(r"18(\d)\1[2-9]\d{6}", token.text) is not None  # toll-free
    return spell(token.text) if is_dialled and not units.is_count(token) else None


def spell(written: str, ends_number: bool = True) -> str:
    groups = re.findall(r"\d+", written)
    if written.startswith("+") or _NORTH_AMERICAN.fullmatch(written):
        groups[:1] = _split_country(groups[0])
    if toll_free := re.fullmatch(r"(800)(\d{3})(\d{4})", groups[-1]):
        groups[-1:] = toll_free.groups()
    spoken = [grouped(group) for group in groups]
    area = int(groups[0] == "1")
    if groups[area : area + 1] == ["800"] and (len(groups) > area + 1 or not ends_number):
        spoken[area] = cardinal(800)
    return join("plus" if written.startswith("+") else "", ", ".join(spoken))


def _split_country(number: str) -> list[str]:
    """An unbroken international number's groups: "1", "800", "555", "0199"."""
    if re.fullmatch(r"1\d{3}", number):
        return ["1", number[1:]]
    if len(number) < 10 or not (match := _COUNTRY.fullmatch(number)):
        return [number]
    country, rest = match.groups()
    return [country, rest[:3], rest[3:6], rest[6:]] if len(rest) == 10 else [country, rest]


def _with_brackets(token: LinkedToken) -> str:
    """The token as written, less any bracket around the whole number."""
    if token.lead.endswith("(") and (token.trail == ")" or ")" in token.text):
        return f"({token.text}{token.trail if ')' not in token.text else ''}"
    return token.text
