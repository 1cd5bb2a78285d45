"""Numbers around a slash that are not dates: fractions, scores and spoken words such as "24/7"."""

import re
import unicodedata

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import grammar, spelling, units
from tts_service.text.normalize.en.spelling import (
    NUMBER,
    ORDINAL_SUFFIX,
    SIGN,
    cardinal,
    join,
    number,
    signed,
)
from tts_service.text.normalize.rules import Match, RuleResult, Split, rule
from tts_service.text.wordlists import any_of, glossary, words

_IDIOMS = glossary("""
    24/7 24x7 = twenty four seven, 24/7/365 = twenty four seven three sixty five,
    50/50 50-50 = fifty fifty, 20/20 = twenty twenty, 80/20 = eighty twenty,
    70/30 = seventy thirty, 60/40 = sixty forty, 9/11 = nine eleven
""")
_SCORE_WORDS = words("""
    rate rated rates rating ratings score scored scores scoring star stars grade got gave give
    passed correct points marks pain
""")
_PROGRESS_WORDS = words("step page part question slide attempt round day")
_PRESSURE_WORDS = words("pressure bp mmhg")
_NAMED = {2: ("half", "halves"), 4: ("quarter", "quarters")}


def spell(top: int, bottom: int) -> str:
    if bottom < 2:
        return f"{cardinal(top)} over {cardinal(bottom)}"
    name = spelling.ordinal(bottom)
    if top == 1 and bottom in (100, 1000):
        name = name.removeprefix("one ")
    one, many = _NAMED.get(bottom, (name, name + "s"))
    return f"{cardinal(top)} {one if top == 1 else many}"


def after_whole(top: int, bottom: int) -> str:
    spoken = spell(top, bottom)
    return "and " + (spoken.replace("one", "a", 1) if top == 1 and 1 < bottom < 5 else spoken)


def is_score(token: LinkedToken) -> bool:
    near = token.behind(4) + token.ahead(1)
    return token.previous.lower in _PROGRESS_WORDS or not _SCORE_WORDS.isdisjoint(near)


def is_division(token: LinkedToken) -> bool:
    return not grammar.OPERATORS.isdisjoint((token.previous.text, token.next.text))


@rule(any_of(_IDIOMS))
def idiom(match: Match, token: LinkedToken) -> RuleResult:
    return _IDIOMS[token.text]


@rule(rf"({NUMBER})/({NUMBER})")
def score(match: Match, token: LinkedToken) -> RuleResult:
    top, bottom = number(match[1]), number(match[2])
    if not _PRESSURE_WORDS.isdisjoint(token.behind(5) + token.ahead(1)) and match[1].isdecimal():
        return f"{spelling.pairs(match[1])} over {bottom}"
    if token.previous.lower in _PROGRESS_WORDS:
        return f"{top} of {bottom}"
    if units.is_measure(token.next) or token.next.lower == "of":
        return None
    usual_scale = match[2] in ("5", "10", "100") and ("." in match[1] or match[1] == match[2])
    usual_scale |= match[2] == "10" and grammar.is_plural(token.next)
    return f"{top} out of {bottom}" if usual_scale or is_score(token) else None


@rule(rf"({SIGN})?(\d{{1,6}})[/⁄](\d{{1,6}})(?:{ORDINAL_SUFFIX}[sS]?)?")
def fraction(match: Match, token: LinkedToken) -> RuleResult:
    return signed(match[1], _in_context(int(match[2]), int(match[3]), token))


@rule(r"([^¼-¾⅐-⅞]*)([¼-¾⅐-⅞])(.*)|(\d{1,3})-([1-7]/[2348])")
def vulgar(match: Match, token: LinkedToken) -> RuleResult:
    """Splits a whole number from its fraction: "2½", "1-1/2"."""
    if match[4]:
        return Split([match[4], match[5].replace("/", "⁄")])
    before, after = match[1], match[3].removeprefix("-")
    dash = before[-1:] if before[-1:] in grammar.DASHES and before[:-1] else ""
    rest = ["–", match[3][1:]] if re.match(r"[-–][\d¼-¾]", match[3]) else [after]
    return Split([before.removesuffix(dash), dash, unicodedata.normalize("NFKC", match[2]), *rest])


def _in_context(top: int, bottom: int, token: LinkedToken) -> str:
    if top > bottom and is_division(token):
        return f"{cardinal(top)} divided by {cardinal(bottom)}"
    if top > bottom > 10:
        return f"{cardinal(top)} over {cardinal(bottom)}"
    has_inch_mark = units.has_mark(token, '"')
    if token.previous.text.isdecimal():
        return join(after_whole(top, bottom), "inches" if has_inch_mark else "")
    spoken, inch = spell(top, bottom), "inch" if has_inch_mark else ""
    is_hyphenated = token.next.is_glued and token.next.text in ("inch", "mile", "pound", "cup")
    if (is_hyphenated or token.previous.lower in ("a", "an")) and bottom <= 16:
        return join(spoken.removeprefix("one ").removesuffix("s"), inch)
    if top < bottom and (inch or units.is_singular_measure(token.next)):
        article = "an" if inch or token.next.lower.startswith(("in", "o", "h", "ac")) else "a"
        return join("half" if bottom == 2 else f"{spoken} of", article, inch)
    return spoken
