"""Figures that name rather than count: codes, order numbers, rooms, flights and models."""

import re

from tts_service.text.english import acronyms, years
from tts_service.text.english.rule import Match, Said, rule, words
from tts_service.text.english.spelling import digits, join, letters, pairs, plural
from tts_service.text.english.tokens import Token

_CODE_WORDS = words("""
    code codes pin otp passcode password zip postcode cvv cvc id ssn account acct card order
    confirmation reference ref tracking ticket case claim policy invoice booking reservation serial
    member routing extension ext ending ends digits plate locator sku vin
""")
_LINKS = words("is was in with number no num # are now will be it's")
_PLACE_WORDS = words("""
    room rm suite ste apt apartment unit flight gate seat row route highway hwy interstate bus box
    platform terminal form error status http boeing
""")


@rule(r"\d{3,}|\d+[A-Z]")
def labelled(match: Match, token: Token) -> Said:
    """Reads a figure by the word that introduces it: "code 4829", "room 214", "seat 12C"."""
    label = _label(token)
    if not token.text.isdecimal():
        return _spell(token.text) if label in _PLACE_WORDS else None
    if years.is_count(token) and label not in ("ending", "code", "pin", "flight", "room"):
        return None
    if label in _PLACE_WORDS or _is_flight(token):
        return pairs(token.text)
    if label == "ends" and re.fullmatch(r"20[2-9]\d", token.text) and "card" not in token.behind(5):
        return None
    return digits(token.text) if label in _CODE_WORDS else None


@rule(r"[#№](\d[\dA-Z-]*|[A-Z]+-?\d[\dA-Z-]*)")
def hash_number(match: Match, token: Token) -> Said:
    code = match[1]
    said_already = token.previous.lower in ("number", "no")
    if code.isdecimal():
        in_pairs = len(code) < 3 or _label(token) in _PLACE_WORDS
        spoken = pairs(code) if in_pairs else digits(code)
    else:
        spoken = _spell(code, by_character=True)
    return join("" if said_already else "number", spoken)


@rule(r"0\d+|\d{5,}")
def digit_string(match: Match, token: Token) -> Said:
    """With no commas, a long figure is a code unless it is round or counts something."""
    is_amount = token.text[0] != "0" and (token.text.endswith("000") or years.is_count(token))
    return None if is_amount else digits(token.text)


@rule(r"(\d{3})(?:\(([a-z])\)?|(?<=401)([kK])|(?<=403)(b))(?:\((\d))?(s)?")
def legal_section(match: Match, token: Token) -> Said:
    """Reads "401(k)" and "501(c)(3)"."""
    letter = match[2] or match[3] or match[4]
    return join(pairs(match[1]), letters(letter), match[5] and digits(match[5])) + (
        "'s" if match[6] else ""
    )


@rule(r"([A-Za-z\d]+|[A-Z\d]+(?:-[A-Z\d]+)+)('s)?")
def alphanumeric(match: Match, token: Token) -> Said:
    code, ending = match[1], match[2] or ""
    if code.endswith("s") and code[-2].isdecimal():
        return plural(_spell(code[:-1]))
    return _spell(code, by_character=_label(token) in _CODE_WORDS) + ending


def _spell(code: str, by_character: bool = False) -> str:
    runs = re.findall(r"\d+|[A-Za-z]+", code)
    # A letter or two and a number make a model or a flight: "A320", "UA1234", "1080p".
    is_model = len(runs) == 2 and sum(map(str.isalpha, code)) <= 2

    def say(run: str) -> str:
        if run.isalpha():
            is_word = len(run) > 3 or (len(run) == 3 and not run.isupper() and len(runs) == 2)
            is_word = is_word and not (by_character and len(runs) > 2 and run.isupper())
            return acronyms.spell_name(run) if is_word else letters(run)
        if by_character and not (len(run) == 2 and len(runs) == 2):
            return digits(run)
        is_year = re.fullmatch(r"20[1-3]\d", run)
        return (
            pairs(run) if is_model or is_year or len(run) < 3 or run.endswith("00") else digits(run)
        )

    groups = (join(*map(say, re.findall(r"\d+|[A-Za-z]+", group))) for group in code.split("-"))
    return (", " if len(runs) > 2 and len(code) > 8 else " ").join(filter(None, groups))


def _label(token: Token) -> str:
    """The noun that a figure belongs to: "code" in "your code is 4829"."""
    near = token.behind(4)
    label = next((word for word in near if word not in _LINKS), "")
    is_number_of = "number" in near[:3] and label not in _PLACE_WORDS and near[0] != "number"
    return "code" if is_number_of and label not in ("the", "a", "total") else label


def _is_flight(token: Token) -> bool:
    """Whether it follows an airline, as in "flight UA 1234"."""
    return token.previous.previous.lower == "flight" and token.previous.text[:1].isupper()
