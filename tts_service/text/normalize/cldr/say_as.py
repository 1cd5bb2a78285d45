"""SSML's `say-as`, where the author has said what a piece of text is."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr import codes, numerals, quantities
from tts_service.text.normalize.cldr.language import Language, join


def read_as(language: Language, text: str, interpret_as: str, format: str) -> str | None:
    """The words for `text`, or None if the rules read it as well without being told.

    Ordinals, dates and times come back in digits, since their words depend on the sentence.
    """
    text, kind = text.strip(), interpret_as.lower().removeprefix("vxml:")
    match kind:
        case "characters" | "spell-out" | "verbatim" | "letters":
            return _characters(language, text)
        case "digits" | "number_digit" | "number:digits":
            return ", ".join(map(language.digits, re.findall(r"\d+", text))) or None
        case "telephone" | "phone" if not any(map(str.isalpha, text)):
            return codes.dictate(language, text) or None
        case "cardinal" | "number":
            amount = _amount(language, text)
            return quantities.say(language, amount, LinkedToken(""), None) if amount else None
        case "ordinal":
            amount = _amount(language, text.rstrip("."))
            return f"{amount.whole}{numerals.ORDINAL_MARK}" if amount and amount.whole else None
        case "fraction" if parts := re.fullmatch(r"(\d{1,6})/(\d{1,6})", text):
            return numerals.say_fraction(language, int(parts[1]), int(parts[2]))
        case "time" if parts := re.fullmatch(r"(\d\d?)[.h](\d\d)", text):
            return f"{parts[1]}:{parts[2]}"
        case "date":
            return _date(language, text, format.lower())
    return None


def _characters(language: Language, text: str) -> str | None:
    def name(character: str) -> str:
        return (
            character.upper() if character.isalpha() else codes.spell_address(language, character)
        )

    groups = (join(*map(name, group)) for group in text.split())
    return ", ".join(filter(None, groups)) or None


def _amount(language: Language, text: str) -> quantities.Amount | None:
    if re.fullmatch(numerals.ROMAN, text):
        text = str(numerals.roman_value(text))
    groups_with_comma = language.table.groups_with_comma
    return quantities.Amount.parse(text.replace(" ", "'"), groups_with_comma=groups_with_comma)


def _date(language: Language, text: str, format: str) -> str | None:
    numbers = re.findall(r"\d+", text)
    order = "".join(dict.fromkeys(re.findall("[dmy]", format))) or "dm"
    if len(numbers) != len(order) or re.search(r"[^\d\s./-]|\d{5}", text):
        return None
    fields = dict(zip(order, map(int, numbers), strict=True))
    day, month, year = (fields.get(key) for key in "dmy")
    if month is None:
        return language.year(year) if year and order == "y" else None
    if not 1 <= month <= 12:
        return None
    name, link = language.months[month], language.table.date_link
    if day is None:
        return name if year is None else join(name, link, language.year(year))
    return f"{day:02}/{month:02}/{year:02}" if year is not None else f"{day} {name}"
