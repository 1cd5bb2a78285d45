"""Street addresses: house numbers, compass points, kinds of street and American states."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import dates, grammar
from tts_service.text.normalize.en.spelling import ORDINAL_SUFFIX, pairs
from tts_service.text.normalize.rules import Match, Period, RuleResult, rule
from tts_service.text.wordlists import any_of, glossary, words

_STREETS = glossary("""
    st = Street, ave av = Avenue, blvd = Boulevard, rd = Road, dr = Drive, ln = Lane, ct = Court,
    pl = Place, sq = Square, ter = Terrace, cir = Circle, hwy = Highway, pkwy = Parkway,
    expy = Expressway, fwy = Freeway, trl = Trail, cres = Crescent
""")
_STREET_WORDS = _STREETS.keys() | {name.lower() for name in _STREETS.values()} | {"way", "broadway"}
_DIRECTIONS = glossary("""
    N = North, S = South, E = East, W = West, NE = Northeast, NW = Northwest, SE = Southeast,
    SW = Southwest
""")
_STATES = glossary("""
    AL = Alabama, AK = Alaska, AZ = Arizona, AR = Arkansas, CA = California, CO = Colorado,
    CT = Connecticut, DE = Delaware, FL = Florida, GA = Georgia, HI = Hawaii, ID = Idaho,
    IL = Illinois, IN = Indiana, IA = Iowa, KS = Kansas, KY = Kentucky, LA = Louisiana, ME = Maine,
    MD = Maryland, MA = Massachusetts, MI = Michigan, MN = Minnesota, MS = Mississippi,
    MO = Missouri, MT = Montana, NE = Nebraska, NV = Nevada, NH = New Hampshire, NJ = New Jersey,
    NM = New Mexico, NY = New York, NC = North Carolina, ND = North Dakota, OH = Ohio,
    OK = Oklahoma, OR = Oregon, PA = Pennsylvania, RI = Rhode Island, SC = South Carolina,
    SD = South Dakota, TN = Tennessee, TX = Texas, UT = Utah, VT = Vermont, VA = Virginia,
    WA = Washington, WV = West Virginia, WI = Wisconsin, WY = Wyoming
""")
_ONLY_WITH_ZIP = words("OK ID MD MS LA")
_ALSO_WORDS = words("HI IN ME OH OR")
_ONTO = words("on onto along down")
_ORDINAL = re.compile(rf"\d+{ORDINAL_SUFFIX}")
_ZIP = re.compile(r"\d{5}(?:-\d{4})?")


@rule(r"\d{3,5}")
def house_number(match: Match, token: LinkedToken) -> RuleResult:
    if not _opens_street_name(token.next):
        return None
    # Without a pause, "350 5th Avenue" would be heard as "355th Avenue".
    return pairs(token.text) + ("," if grammar.has_digit(token.next) else "")


@rule(f"(?i:{any_of(_STREETS)})", Period.EITHER)
def street(match: Match, token: LinkedToken) -> RuleResult:
    return _STREETS.get(token.lower) if _is_street(token) else None


@rule(any_of(_DIRECTIONS), Period.EITHER)
def direction(match: Match, token: LinkedToken) -> RuleResult:
    previous = token.previous
    before_name = previous.text.isdecimal() and _opens_street_name(token.next)
    after_street = previous.lower in _STREET_WORDS and previous.text.istitle()
    is_bearing = previous.text == "°" or not {"wind", "winds"}.isdisjoint(token.behind(4))
    return _DIRECTIONS[token.text] if before_name or after_street or is_bearing else None


@rule(any_of(_STATES))
def state(match: Match, token: LinkedToken) -> RuleResult:
    city = token.before
    if not grammar.is_capitalized(city):
        return None
    if _ZIP.fullmatch(token.after.text):
        return _STATES[token.text] if city.trail == "," or token.text != "ID" else None
    if city.trail != "," or token.text in _ONLY_WITH_ZIP:
        return None
    return None if token.text in _ALSO_WORDS and token.next.text else _STATES[token.text]


def _is_street(token: LinkedToken) -> bool:
    name = token.previous
    if _ORDINAL.fullmatch(name.text):
        return True
    if name.lower in ("mount", "mt", "port", "fort", "lake") and grammar.is_capitalized(token.next):
        return False
    if not _is_name(name):
        return token.text == "Hwy"
    is_numbered = any(map(str.isdecimal, token.behind(3)))
    if not token.text.istitle():
        return is_numbered and token.text != "CT"
    is_route = name.previous.lower in _ONTO and name.lower not in dates.WEEKDAYS
    if token.lower not in ("st", "dr") or is_route:
        return True
    if is_numbered and not name.text.isupper():  # Not "at 3 PM Dr. Lee".
        return True
    # "St." and "Dr." are titles before a name. A sentence's first word has its capital anyway.
    if token.lower == "dr" and name.before.is_edge:
        return token.next.text in grammar.FUNCTION_WORDS or token.trail == ".,"
    return not grammar.is_capitalized(token.next)


def _is_name(token: LinkedToken) -> bool:
    is_word = grammar.is_capitalized(token) or token.text.isupper()
    return is_word or _ORDINAL.fullmatch(token.text) is not None


def _opens_street_name(token: LinkedToken) -> bool:
    """Whether up to four names lead from here to a word such as "Street"."""
    for _ in range(4):
        if token.text == "Broadway":
            return True
        if not _is_name(token):
            return False
        token = token.next
        if token.lower in _STREET_WORDS:
            return True
    return False
