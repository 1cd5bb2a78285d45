"""Numbers that name rather than count: codes, rooms, flights, models, versions, IP addresses."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import acronyms, grammar, units
from tts_service.text.normalize.en.spelling import (
    digits,
    grouped,
    join,
    letters,
    number,
    pairs,
    plural,
    with_pauses,
)
from tts_service.text.normalize.rules import Match, RuleResult, rule
from tts_service.text.wordlists import words

_PRICED = words("account booking card case claim invoice order policy reservation ticket")
_TAILS = words("ending ends")
_CODE_WORDS = (
    _PRICED
    | _TAILS
    | words("""
    code codes pin otp passcode password zip postcode cvv cvc id ssn acct confirmation reference ref
    tracking serial member routing extension ext digits plate locator sku vin
""")
)
_TRENDS = (["from", "up"], ["from", "down"])
_REFERENCES = words("confirmation locator plate reference verification")
_SECRETS = _REFERENCES | words("access booking is otp passcode security serial tracking")
_OFFERS = words("checkout coupon discount off promo promotional referral save voucher")
_WORD_AND_NUMBER = re.compile(r"[A-Za-z]*[AEIOUaeiou][A-Za-z]*(?<=\w{4})\d+")
_LINKS = words("is was in with number no num # are now will be it's")
_RUN = re.compile(r"\d+|[A-Za-z]+")
_PLACE_WORDS = words("""
    room rm suite ste apt apartment unit flight gate seat row route highway hwy interstate bus box
    platform terminal form boeing port rtx gtx
""")
_SAVINGS = words("plan plans account accounts savings")
_STATUS = words("error status http")
_SURE_LABELS = words("code ending flight pin room")
"""Labels after which a number is not a count, even before a plural."""
_VERSIONED = words("""
    version ver release build python ios macos android ubuntu node java go ruby php firmware section
""")


@rule(r"\d{3,}|\d+[A-Z]")
def labelled(match: Match, token: LinkedToken) -> RuleResult:
    """Reads a number by the word that introduces it: "code 4829", "room 214", "seat 12C"."""
    written, label = token.text, _label(token)
    if not written.isdecimal():
        return _spell(written) if label in _PLACE_WORDS else None
    if _is_flight(token) or (written in ("457", "529") and token.next.lower in _SAVINGS):
        return pairs(written)
    if units.is_count(token) and label not in _SURE_LABELS:
        return None
    is_status = len(written) == 3 and not _STATUS.isdisjoint(token.behind(2) + token.ahead(1))
    if label in _PLACE_WORDS or is_status:
        return pairs(written)
    is_price = label in _PRICED and written.endswith("00") and len(written) < 5
    is_year = label in _TAILS and written[:2] == "20" and _PRICED.isdisjoint(token.behind(5))
    if label not in _CODE_WORDS or is_price or is_year:
        return None
    longest = 5 if "zip" in token.behind(3) else 4
    return grouped(written, longest) + ("," if _is_group(token.next.text) else "")


@rule(r"\d+(?:-\d+)+")
def hyphenated(match: Match, token: LinkedToken) -> RuleResult:
    """Tells "case number 2024-1187" and "88213-04" from a range."""
    groups = token.text.split("-")
    is_labelled = _label(token) in _CODE_WORDS and not units.is_count(token)
    is_padded = any(len(group) > 1 and group[0] == "0" for group in groups)
    return ", ".join(map(grouped, groups)) if is_labelled or is_padded else None


@rule(r"\d")
def spaced_out(match: Match, token: LinkedToken) -> RuleResult:
    """Groups a code that is written "4 8 2 9 1 7"."""
    run = [token]
    while re.fullmatch(r"[\dA-Z]", run[-1].next.text):
        run.append(run[-1].next)
    return tuple(with_pauses([grouped(each.text) for each in run])) if len(run) > 5 else None


@rule(r"\d\d")
def in_pairs(match: Match, token: LinkedToken) -> RuleResult:
    """Dictates a code that is written "55 21 90"."""
    run = [token]
    while re.fullmatch(r"\d\d", run[-1].next.text):
        run.append(run[-1].next)
    if len(run) < 2 or _label(token) not in _CODE_WORDS or units.is_count(run[-1]):
        return None
    return tuple(digits(each.text) + "," * (each is not run[-1]) for each in run)


@rule(r"[A-Z]{4,12}")
def booking_letters(match: Match, token: LinkedToken) -> RuleResult:
    """Spells "confirmation code QAZWEX", though it could be said as a word."""
    if _label(token) not in _CODE_WORDS or token.before.text.isupper():
        return None
    is_random = acronyms.is_jumble(token.text) or not _REFERENCES.isdisjoint(token.behind(4))
    return grouped(token.text) if is_random else None


@rule(r"[#№](\d[\dA-Z-]*|[A-Z]+-?\d[\dA-Z-]*)")
def hash_number(match: Match, token: LinkedToken) -> RuleResult:
    code = match[1]
    said_already = token.previous.lower in ("number", "no")
    if code.isdecimal():
        is_short = len(code) < 3 or _label(token) in _PLACE_WORDS
        spoken = pairs(code) if is_short else grouped(code)
    else:
        is_jumbled = len(_RUN.findall(code)) > 3
        spoken = _dictate(code) if is_jumbled else _spell(code, by_character=True)
    return join("" if said_already else "number", spoken)


@rule(r"0\d+|\d{5,}")
def digit_string(match: Match, token: LinkedToken) -> RuleResult:
    """Reads a long number without commas as a code, unless it is round or counts something."""
    counts = units.is_count(token) or grammar.is_in_sum(token) or token.behind(2) in _TRENDS
    is_amount = token.text[0] != "0" and (counts or token.text.endswith("000"))
    return None if is_amount else grouped(token.text)


@rule(r"(\d{3})(\([a-z]\)?|(?<=401)[kK]|(?<=403)b)(\(\d)?(s)?")
def legal_section(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "401(k)" and "501(c)(3)"."""
    section, letter, paragraph, is_plural = match.groups("")
    return join(pairs(section), letters(letter), digits(paragraph)) + ("'s" if is_plural else "")


@rule(r"([A-Za-z\d]+|[A-Z\d]+(?:-[A-Z\d]+)+)('s)?")
def alphanumeric(match: Match, token: LinkedToken) -> RuleResult:
    code, ending = match[1], match[2] or ""
    if code.endswith("s") and code[-2].isdecimal():
        return plural(_spell(code[:-1]))
    is_labelled = _label(token) in _CODE_WORDS
    is_offer = not _OFFERS.isdisjoint(token.behind(5) + token.ahead(4))
    if is_labelled and _WORD_AND_NUMBER.fullmatch(code):
        # "Confirmation code BEAD42" is random, and "promo code SAVE20" is not.
        is_random = not (is_offer or _SECRETS.isdisjoint(token.behind(5)))
    else:
        runs = len(_RUN.findall(code))
        is_jumbled = len(code) > 5 and runs > (3 if code.isupper() else 4) and "-" not in code
        is_random = is_jumbled or (is_labelled and len(code) > 4 and not is_offer)
    return (_dictate(code) if is_random else _spell(code, by_character=is_labelled)) + ending


@rule(r"(\d{1,3}(?:\.\d{1,3}){3})(?::(\d{1,5})|/(\d\d?))?")
def ip_address(match: Match, token: LinkedToken) -> RuleResult:
    if token.previous.lower in _VERSIONED:
        return None
    address = " dot ".join(map(digits, match[1].split(".")))
    port, mask = match[2], match[3]
    return join(address, port and f"colon {digits(port)}", mask and f"slash {number(mask)}")


@rule(r"([vV])?(\d+(?:\.(?:\d+|x))+)(\+)?")
def version(match: Match, token: LinkedToken) -> RuleResult:
    """Reads each part as a whole number: "3.11" is "three point eleven"."""
    parts = match[2].split(".")
    if not (match[1] or len(parts) > 2 or "x" in parts or token.previous.lower in _VERSIONED):
        return None
    return join(match[1] and "V", " point ".join(map(_version_part, parts)), match[3] and "plus")


def _dictate(code: str) -> str:
    return ", ".join(grouped(group, longest=4) for group in code.split("-"))


def _version_part(part: str) -> str:
    if part == "x":
        return "X"
    return digits(part) if part.startswith("0") or len(part) > 3 else number(part)


def _spell(code: str, by_character: bool = False) -> str:
    runs = _RUN.findall(code)
    # A letter or two and a number make a model or a flight: "A320", "UA1234", "1080p".
    is_model = len(runs) == 2 and sum(map(str.isalpha, code)) <= 2
    is_random = by_character and len(runs) > 2

    def say(run: str) -> str:
        if run.isalpha():
            is_word = len(run) > 3 or (len(run) == 3 and len(runs) == 2 and run[1].islower())
            return acronyms.spell_name(run) if is_word and not is_random else letters(run)
        if is_random or (by_character and len(run) > 2):
            return grouped(run)
        is_named = is_model or len(run) < 3 or re.fullmatch(r"20[1-3]\d|\d+00|10[49]\d", run)
        return pairs(run) if is_named else grouped(run)

    groups = (join(*map(say, _RUN.findall(group))) for group in code.split("-"))
    return (", " if len(runs) > 2 and len(code) > 8 else " ").join(groups)


def _label(token: LinkedToken) -> str:
    """The noun that a number belongs to: "code" in "your code is 4829"."""
    near = token.behind(4)
    label = next((word for word in near if not (word in _LINKS or _is_group(word))), "")
    label = label.removesuffix("'s")
    if near[0] in ("in", "with"):
        return label if label in _TAILS else ""
    if label in _PRICED and token.before.trail == ",":
        return ""
    is_number_of = "number" in near[1:3] and label not in _PLACE_WORDS
    return "code" if is_number_of and label not in ("the", "a", "total") else label


def _is_flight(token: LinkedToken) -> bool:
    """Whether it follows an airline, as in "flight UA 1234"."""
    return token.previous.previous.lower == "flight" and token.previous.text[:1].isupper()


def _is_group(word: str) -> bool:
    """Whether it could be the first part of a code such as "123 456"."""
    return word.isdecimal() and len(word) >= 3
