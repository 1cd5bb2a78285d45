"""One set of rules for several languages, on CLDR's data and a `LanguageTable` for each.

To add a language, write its table in `tables` and give it a line in the registry.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from tts_service.text.language import region_subtag
from tts_service.text.normalize.cldr import abbreviations, codes, dates, numerals, quantities, times
from tts_service.text.normalize.cldr.abbreviations import Boundaries
from tts_service.text.normalize.cldr.language import Language, spread
from tts_service.text.normalize.cldr.say_as import read_as
from tts_service.text.normalize.cldr.table import LanguageTable
from tts_service.text.normalize.engine import RuleEngine
from tts_service.text.normalize.protocol import SpokenForm
from tts_service.text.normalize.rules import RuleTable
from tts_service.text.normalize.spaced_numbers import group_spaced_numbers
from tts_service.text.tokens import Token

_WITH_DIGITS = (
    codes.elided,
    dates.year_last,
    dates.year_first,
    dates.month_and_year,
    times.clock,
    times.glued_clock,
    dates.day_and_month,
    codes.phone,
    codes.version,
    numerals.dotted_ordinal,
    numerals.ordinal,
    dates.day,
    dates.year_after_month,
    dates.decade,
    numerals.mixed_number,
    codes.code,
    quantities.quantity,
    numerals.vulgar_fraction,
    numerals.fraction,
    numerals.rating,
    numerals.score,
    numerals.span,
    numerals.product,
    numerals.with_suffix,
    quantities.height,
    quantities.glued_currency,
    quantities.glued_unit,
    quantities.lone_unit,
    codes.address,
    codes.account,
    codes.prefixed,
    codes.compound,
)
"""The particular come before the general."""
_WITHOUT_DIGITS = (
    abbreviations.plain_word,
    dates.short_name,
    quantities.currency_first,
    abbreviations.leading,
    abbreviations.trailing,
    abbreviations.street,
    abbreviations.saint,
    numerals.roman,
    quantities.lone_unit,
    quantities.noun_per,
    dates.name_span,
    numerals.vulgar_fraction,
    numerals.dash,
    numerals.by,
    codes.address,
    abbreviations.symbol,
)
_AFTER_ELISION = re.compile(r"(?<=\w') ")


class CldrNormalizer:
    """The `Normalizer` for a language with a table. The tag's region may choose a variant."""

    def __init__(self, table: LanguageTable, language: str) -> None:
        table = table.regions.get(region_subtag(language), table)
        self._language, rules, self.boundary_rules = load(table)
        self._engine = RuleEngine(rules, language)

    def normalize(self, tokens: Sequence[Token]) -> list[SpokenForm]:
        groups = group_spaced_numbers([_reopened(token) for token in tokens], "'")
        forms = self._engine.normalize([token for token, _ in groups])
        spoken: list[SpokenForm] = []
        for (_, count), form in zip(groups, forms, strict=True):
            if count == 1 and "' " not in form.text:
                spoken.append(form)
            else:
                spoken += map(SpokenForm, spread(_AFTER_ELISION.sub("", form.text), count))
        return spoken

    def say_as(self, text: str, interpret_as: str, format: str) -> str | None:
        return read_as(self._language, text, interpret_as, format)


@cache
def load(table: LanguageTable) -> tuple[Language, RuleTable, Boundaries]:
    """A table's words and rules. They are made once, and all turns share them."""
    language = Language(table)
    rules = RuleTable(
        with_digits=[rule(language) for rule in _WITH_DIGITS],
        without_digits=[rule(language) for rule in _WITHOUT_DIGITS],
        fallback=partial(codes.piece_by_piece, language),
        ends_sentence=lambda token: token.after.is_edge,
    )
    return language, rules, Boundaries.of(language)


def _reopened(token: Token) -> Token:
    """The token, with any digits that `say_as` left in it open to the rules."""
    substitute = token.substitute
    if substitute and not substitute.ipa and any(map(str.isdecimal, substitute.text)):
        return replace(token, substitute=replace(substitute, is_spoken_form=False))
    return token
