"""The little grammar that rules need in order to tell one use of a number from another."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en.spelling import NUMBER, SIGN
from tts_service.text.wordlists import words

DASHES = words("- –")
RANGE_LINKS = DASHES | words("to through until and or")
OPERATORS = words("+ − × ÷ * =")
SCALES = words("hundred thousand million billion trillion lakh crore")
DETERMINERS = words("a an the this that each every my your his her its our their")
FUNCTION_WORDS = DETERMINERS | words("""
    about above across after again ago all along already also always am and another any apiece are
    around as at away back be because been before behind below between both but by can could did do
    does down due during either else even for from had has have he here how however i if in
    including instead into is it just later left less may me might more must near no nor not now of
    off on once only onto or out over per plus please she should since so some still than thanks
    them then there these they those though through thus to today together tomorrow tonight too
    toward towards under unless until up upon us versus via was we were what when where whereas
    which while who why will with within without would yes yesterday yet you
""")

_AMERICAN_REGIONS = words("US CA PH PR GU AS VI UM MP FM MH")
_AMOUNT = re.compile(rf"{SIGN}?{NUMBER}|\d+[/⁄]\d+")
_SUM_CUES = OPERATORS | words("""
    about approximately equals exactly minus nearly only over plus roughly score than times total
    totals under
""")
_IRREGULAR_PLURALS = words("people men women children feet staff percent sheep fish yen yuan")
_VERBS_IN_S = words("""
    arrives begins belongs brings closes comes contains departs ends expires gets gives goes
    includes leaves looks makes marks means needs opens remains requires says seems ships shows
    sounds starts takes works
""")
_COUNTS = words("two three four five six seven eight nine ten several")
_GIFT_CARDS = (["gift", "card"], ["gift", "cards"])
_NOUNS_WITH_AMOUNTS = words("""
    adapter bag balance battery bonus bottle budget cable cap capsule charge charger container copay
    coupon credit deal deductible deposit discount donation dose drive fare fee fine fund gift limit
    loan membership minimum offer order payment penalty pill plan prize purchase rebate refund
    retainer subscription surcharge tablet ticket timer tip transfer voucher withdrawal
""")


def is_american(region: str) -> bool:
    """Whether a region puts the month first and calls "#" "pound". A tag with no region does."""
    return not region or region in _AMERICAN_REGIONS


def is_amount(token: LinkedToken) -> bool:
    return _AMOUNT.fullmatch(token.text) is not None


def has_digit(token: LinkedToken) -> bool:
    return any(map(str.isdecimal, token.text))


def is_capitalized(token: LinkedToken) -> bool:
    """Whether it could be a name: "Chen" and "McCoy", but not "FBI" or "The"."""
    text = token.text
    return text[:1].isupper() and not text.isupper() and token.lower not in FUNCTION_WORDS


def is_plural(token: LinkedToken) -> bool:
    word = token.text
    if word in _IRREGULAR_PLURALS or word in SCALES:
        return True
    looks_plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "'s"))
    return looks_plural and word.islower() and not (word in FUNCTION_WORDS or word in _VERBS_IN_S)


def could_be_noun(token: LinkedToken) -> bool:
    word = token.lower
    if word in FUNCTION_WORDS or word in _VERBS_IN_S or not word[:1].isalpha():
        return False
    return not word.endswith(("ed", "er", "ly"))


def is_in_sum(token: LinkedToken) -> bool:
    """Whether a number is part of a calculation: "about 1200", "1200 + 5"."""
    return token.previous.lower in _SUM_CUES or token.next.text in OPERATORS


def describes_noun(first: LinkedToken, last: LinkedToken) -> bool:
    """Whether an amount is used as an adjective, and so is singular: "a $25 credit"."""
    noun = last.next
    if noun.lower.removesuffix("s") in ("bill", "coin", "note") or last.ahead(2) in _GIFT_CARDS:
        return True
    if first.previous.lower in _COUNTS and is_plural(noun):
        return True
    if first.previous.lower == "one" and could_be_noun(noun):
        return True
    if first.previous.lower in ("a", "an") and noun.lower.endswith(("ed", "er", "ly")):
        return True
    opener = next((word for word in first.behind(3) if word in FUNCTION_WORDS), "")
    if noun.lower in FUNCTION_WORDS or opener not in DETERMINERS:
        return False
    if not _NOUNS_WITH_AMOUNTS.isdisjoint((noun.lower, noun.next.lower)):
        return True
    return first.previous.lower in DETERMINERS and could_be_noun(noun)


def ends_sentence(token: LinkedToken) -> bool:
    """Whether an abbreviation's period is also a stop, going by what follows it."""
    after = token.after
    return after.is_edge or (after.text.istitle() and after.lower.split("'")[0] in FUNCTION_WORDS)
