"""English for SSML's `say-as`, where the author has said what a piece of text is."""

import re
import unicodedata
from collections.abc import Callable

from tts_service.text.normalize.en import (
    dates,
    fractions,
    grammar,
    phones,
    roman,
    spelling,
    symbols,
    web,
)
from tts_service.text.normalize.en.spelling import NUMBER, ORDINAL_SUFFIX, SIGN, join
from tts_service.text.normalize.en.table import RULES
from tts_service.text.normalize.engine import RuleEngine
from tts_service.text.wordlists import glossary

_ANY_REGION = RuleEngine(RULES, "en")
"""The engine for times, which are read the same in every region."""
_BY_ROLE = {
    "amazon:vb": glossary("read = reed, lead = leed, live = liv, wind = wined, tear = tare"),
    "amazon:vbd": glossary("read = red, wound = wownd"),
    "amazon:nn": glossary("read = reed, wind = winned, tear = teer, wound = woond"),
    "amazon:sense_1": glossary("lead = led, bow = bough"),
}
"""Respellings of common heteronyms, for the roles of Polly's `w` element."""


def read_as(text: str, interpret_as: str, format: str, engine: RuleEngine) -> str | None:
    """The words for `text`, or None if `interpret_as` is unknown or the text does not fit it."""
    text, kind = text.strip(), interpret_as.lower().removeprefix("vxml:")
    if kind in _BY_KIND:
        return _BY_KIND[kind](text) or None
    if kind in _BY_ROLE:
        return _BY_ROLE[kind].get(text.lower())
    if kind == "date":
        return _date(text, format.lower(), engine)
    if kind in ("currency", "unit", "measure", "address", "duration") and re.search(r"\d", text):
        return _as_written(text, engine) or None
    return None


def _characters(text: str) -> str:
    """Spells the text out, with a pause at each space and between the groups of a long code."""
    return ", ".join(filter(None, map(_spell_word, text.split())))


def _spell_word(word: str) -> str:
    is_code = re.fullmatch(r"[A-Za-z0-9]+", word) and not word.isalpha()
    return spelling.grouped(word) if is_code else join(*map(_character, word))


def _character(character: str) -> str:
    if character.isalpha():
        return character.upper()
    if character.isascii():
        return web.spell(character) or unicodedata.name(character, "").lower()
    return symbols.piece_by_piece(character)


def _digits(text: str) -> str | None:
    if not re.fullmatch(r"[\d\s,.-]+", text):
        return None
    return _characters(text.replace(",", "").replace("-", " ")).replace("dot", "point")


def _cardinal(text: str) -> str | None:
    if match := re.fullmatch(rf"({SIGN})?({NUMBER})", text):
        return spelling.signed(match[1], spelling.number(match[2]))
    return spelling.cardinal(value) if (value := _roman(text)) else None


def _ordinal(text: str) -> str | None:
    if match := re.fullmatch(rf"(\d{{1,12}})(?:{ORDINAL_SUFFIX}|\.)?", text.replace(",", "")):
        return spelling.ordinal(int(match[1]))
    return spelling.ordinal(value) if (value := _roman(text)) else None


def _roman(text: str) -> int | None:
    return roman.value(text) if re.fullmatch(roman.NUMERAL, text) else None


def _fraction(text: str) -> str | None:
    text = re.sub(r"[¼-¾⅐-⅞]", lambda sign: " " + unicodedata.normalize("NFKC", sign[0]), text)
    match = re.fullmatch(r"([-−])?(?:(\d{1,9})[+ -]+)? ?(\d{1,9})[/⁄](\d{1,9})", text)
    if not match:
        return None
    spoken = fractions.spell(int(match[3]), int(match[4]))
    if match[2]:
        spoken = fractions.after_whole(int(match[3]), int(match[4]))
    return spelling.signed(match[1], join(match[2] and spelling.number(match[2]), spoken))


def _time(text: str) -> str | None:
    if stopwatch := re.fullmatch(r"(\d{1,3})'(\d\d?)\"?", text):
        return _as_written(f"{stopwatch[1]} min {stopwatch[2]} sec", _ANY_REGION)
    clock = re.fullmatch(r"(\d\d?)(?:[:.]?([0-5]\d)(:[0-5]\d)?)? ?([A-Za-z. ]*)", text)
    if not clock or int(clock[1]) > 24:
        return None
    written = f"at {clock[1]}:{clock[2] or '00'}{clock[3] or ''} {clock[4]}"
    return _as_written(written, _ANY_REGION).removeprefix("at ")


def _telephone(text: str) -> str | None:
    number, *extension = re.split(r"(?i)(?:extension|ext\.?|(?<=[\d ])x)(?= ?\d)", text, maxsplit=1)
    if not re.fullmatch(r"[+*#(\d][\w().*# -]*", number) or not re.search(r"\d", number):
        return None
    if re.search(r"[^\d+(). -]", number):
        spoken = _characters(re.sub(r"[().-]", " ", number))
    else:
        spoken = phones.spell(number)
    return ", extension ".join([spoken, *map(spelling.digits, extension)])


def _date(text: str, order: str, engine: RuleEngine) -> str | None:
    """A date in words. `order` names its fields, as in "mdy" or "yyyymmdd"."""
    fields = re.split(r"[-/. ]", text)
    if len(fields) == 1 and len(text) == 8:
        fields, order = _compact(text, order)
    if not all(field.isdecimal() and len(field) <= 4 for field in fields):
        has_month = not dates.MONTHS.keys().isdisjoint(re.findall("[a-z]+", text.lower()))
        return _as_written(text, engine) if has_month else None
    day_first = not grammar.is_american(engine.region)
    order = "".join(dict.fromkeys(re.findall("[dmy]", order))) or _usual_order(fields, day_first)
    if len(order) != len(fields):
        return None
    parts = dict(zip(order, fields, strict=True))
    year = parts.get("y", "")
    if "m" not in parts:
        if "d" not in parts:
            return dates.spell_year(year)
        return (
            spelling.ordinal(int(parts["d"])) if not year and 1 <= int(parts["d"]) <= 31 else None
        )
    if "d" in parts:
        return dates.spell(year, int(parts["m"]), int(parts["d"]), day_first)
    month = dates.spell_month(int(parts["m"]))
    return month and join(month, year and dates.spell_year(year))


def _compact(text: str, order: str) -> tuple[list[str], str]:
    """The fields of a date with no separators: "20250314"."""
    if order.startswith(("d", "m")):
        return [text[:2], text[2:4], text[4:]], order
    return [text[:4], text[4:6], text[6:]], "ymd"


def _usual_order(fields: list[str], day_first: bool) -> str:
    if len(fields[0]) == 4:
        return "ymd"[: len(fields)]
    if len(fields) == 2 and len(fields[1]) == 4:
        return "my"
    return ("dmy" if day_first else "mdy")[: len(fields)]


def _as_written(text: str, engine: RuleEngine) -> str:
    return join(*(form.text for form in engine.normalize_words(text.split())))


_BY_KIND: dict[str, Callable[[str], str | None]] = {
    "characters": _characters,
    "spell-out": _characters,
    "letters": _characters,
    "verbatim": _characters,
    "digits": _digits,
    "number_digit": _digits,
    "cardinal": _cardinal,
    "number": _cardinal,
    "ordinal": _ordinal,
    "fraction": _fraction,
    "time": _time,
    "telephone": _telephone,
    "phone": _telephone,
}
