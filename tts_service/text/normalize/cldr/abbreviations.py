"""Abbreviations and symbols, and the sentence boundaries that depend on them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, takewhile

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.language import Language, shared_rule, spread
from tts_service.text.normalize.cldr.quantities import NO_CENTS
from tts_service.text.normalize.rules import Match, Period, RuleResult
from tts_service.text.segment.boundaries import (
    BoundaryRules,
    Verdict,
    decide,
    is_capitalized_word,
    starts_afresh,
)
from tts_service.text.tokens import Token

_ABBREVIATION = r"[^\W\d].{0,11}"
_MOST_PARTS = 3
_is_numbered = re.compile(r"[A-Z]*-?\d|[IVX]{2,6}$").match
_DOTTED_UNIT = r"[A-Z][a-z]{2,3}|min|seg|sec|ml[nd]|gr|hr?s|pers|uds?"
"""Units and scales that are written with a period. After "km." a sentence ends."""
_is_day_and_month = re.compile(r"(?:.*[-–])?\d\d?\.\d\d?|[IVX]{2,6}").fullmatch
_is_suffixed_ordinal = re.compile(r"(?:[IVX]+|\d+)(?:er?|ème|ᵉ)").fullmatch
_is_ordinal = re.compile(r"(?:\d+\.[-–/])?(?:\d{1,3}|\d000)").fullmatch


@shared_rule(r"(?![IVXLCDM]{2}|[IVX][erèᵉºª])[^\W\d_]{2,}")
def plain_word(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Passes an ordinary word on, which spares it every other rule."""
    return (
        None if token.trail.startswith(".") or token.lower in language.short_forms else token.text
    )


@shared_rule(_ABBREVIATION, Period.ABBREVIATION)
def leading(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    table, following = language.table, token.after
    if _is_numbered(following.text) and (said := _expand(table.before_number, token)):
        return said
    if not (said := _expand(table.leading, token)):
        return None
    is_before_name = following.text[:1].isupper()
    if len(token.text) == len(said) == 1:
        # One letter is a title in "M. Dupont", and an initial in "Jean M. Dupont".
        is_initial = token.previous.text.istitle() and not token.before.before.is_edge
        is_linked = following.lower in table.function_words and following.after.text[:1].isupper()
        if is_initial or not (is_before_name or is_linked):
            return None
    title, _, alone = said[0].partition("/")
    title, _, womans = title.partition("|")
    if womans and (following.lower in table.queens or following.lower.endswith("a")):
        title = womans
    return (title if is_before_name or not alone else alone), *said[1:]


@shared_rule(_ABBREVIATION, Period.EITHER)
def trailing(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    scale = language.scales.get(token.text)
    if scale and token.trail == "." and len(token.text) > 2 and not scale.is_spelled(token.text):
        return scale.singular if token.previous.lower in language.ones else scale.plural
    if _is_suffixed_ordinal(token.previous.text) and token.text in language.table.after_ordinal:
        return language.table.after_ordinal[token.text]
    said = _expand(language.table.trailing, token)
    return said and _in_number(said, token)


@shared_rule(r"([\w-]+[sS])tr", Period.EITHER)
def street(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    suffix = language.table.street_suffix
    return match[1] + suffix[1:] if suffix and token.trail.startswith(".") else None


@shared_rule(r"(Ste?)(-\w.*)")
def saint(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "St-Michel"."""
    title = look_up(language.table.leading, match[1])
    return title and title + match[2]


@shared_rule(r"[^\w\s]")
def symbol(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    return language.table.symbols.get(token.text)


def _in_number(said: tuple[str, ...], token: LinkedToken) -> tuple[str, ...]:
    """Picks the singular or plural of an expansion that has both."""
    is_plural = re.fullmatch(r"(?!1$|1/|[01],)\d.*", token.previous.text)
    return re.sub(r"(\w+)/(\w+)", r"\2" if is_plural else r"\1", said[0]), *said[1:]


def _expand(glossary: Mapping[str, str], token: LinkedToken) -> tuple[str, ...] | None:
    """The words for the longest abbreviation that starts here, which may be spaced: "z. B."."""
    written, found = "", None
    for count, part in enumerate(token.onward(_MOST_PARTS), 1):
        written += part.text
        has_period = part.trail.startswith(".") or part.text.endswith(".")
        if said := look_up(glossary, written.rstrip("."), has_period=has_period):
            found = spread(said, count)
        if not _goes_on(part.text, part.trail):
            break
        written += "."
    return found


def _goes_on(part: str, trail: str) -> bool:
    """Whether a spaced abbreviation may go on after this part, as in "z. B." and "c. à s."."""
    return trail == "." or (part == "à" and not trail)


def look_up(glossary: Mapping[str, str], written: str, *, has_period: bool = True) -> str | None:
    """What an abbreviation stands for. A capital may start one that is listed without."""
    for form in (written, written[:1].lower() + written[1:] if len(written) > 1 else ""):
        if said := glossary.get(form) or (glossary.get(f"{form}.") if has_period else None):
            return said
    return None


def _is_capitalized_and_no_numeral(token: Token) -> bool:
    return is_capitalized_word(token) and not _is_numbered(token.core)


@dataclass(frozen=True)
class Boundaries(BoundaryRules):
    """Boundary rules that take their abbreviations from a language's table."""

    language: Language = field(kw_only=True)
    continuations: frozenset[tuple[str, str]] = frozenset()
    """Neighbouring parts of the abbreviations that may be written with spaces."""

    @staticmethod
    def of(language: Language) -> "Boundaries":
        table = language.table
        parts = [key.lower().strip(".").split(".") for key in (*table.leading, *table.trailing)]
        return Boundaries(
            language=language,
            continuations=frozenset(pair for each in parts for pair in pairwise(each)),
            ordinals_take_period=table.ordinals_take_period,
            sentence_openers=table.sentence_openers,
            calendar=frozenset(
                (*language.month_names, *language.weekday_names, *language.short_weekdays)
            ),
            clause_openers=table.clause_openers,
            conjunctions=table.conjunctions,
        )

    def after_period(self, earlier: Sequence[Token], written: str) -> Verdict:
        verdict = self._after_whole(earlier, written)
        word = written.lower()
        if verdict is False or not any(first == word for first, _ in self.continuations):
            return verdict
        return lambda following: (
            (word, following.core.lower()) not in self.continuations
            and bool(decide(verdict, following))
        )

    def ends_clause(self, token: Token) -> Verdict:
        return token.trail not in NO_CENTS and super().ends_clause(token)

    def _after_whole(self, earlier: Sequence[Token], written: str) -> Verdict:
        language, table = self.language, self.language.table
        before = earlier[-1].core if earlier else ""
        forms = [written]
        for part in takewhile(lambda part: _goes_on(part.core, part.trail), reversed(earlier)):
            forms.insert(0, f"{part.core}.{forms[0]}")
        for form in forms:
            if len(form) > 1 and look_up(table.leading, form):
                is_unit = before[-1:].isdecimal() and form in language.units
                return self._ends_after_abbreviation if is_unit else False
            if look_up(table.trailing, form) or form.lower() in ("a.m", "p.m"):
                return _is_capitalized_and_no_numeral
        if table.ordinals_take_period and _is_ordinal(written):
            is_expected = not earlier or before.lower() in (*table.articles, table.to)
            return partial(self._ends_after_number, is_expected)
        if table.ordinals_take_period and _is_day_and_month(written):
            return self.opens_sentence if before.lower() in table.articles else is_capitalized_word
        if len(written) == 1 and written in language.units and before[-1:].isdecimal():
            return starts_afresh
        last = re.split(r"[-–/\d]", written)[-1]
        if look_up(table.before_number, written) and not (
            written in language.units and before[-1:].isdecimal()
        ):
            return lambda following: (
                _is_capitalized_and_no_numeral(following) and following.core.isalpha()
            )
        if self._is_short_form(last):
            return self._ends_after_abbreviation
        return super().after_period(earlier, written)

    def _is_short_form(self, written: str) -> bool:
        language, word = self.language, written.lower()
        if word in language.short_months or word in language.short_weekdays:
            return written[0].isupper() or not language.table.capitalizes_nouns
        if noun := language.units.get(written) or language.scales.get(written):
            return not noun.is_spelled(word) and re.fullmatch(_DOTTED_UNIT, written) is not None
        return bool(language.table.street_suffix) and word.endswith("str")

    def _ends_after_abbreviation(self, following: Token) -> bool:
        if self.language.table.capitalizes_nouns:
            return self.opens_sentence(following)
        return is_capitalized_word(following)

    def _ends_after_number(self, is_ordinal_expected: bool, following: Token) -> bool:
        word = following.core.lower()
        is_short_month = word in self.language.short_months and following.trail.startswith(".")
        if is_short_month or word in self.language.month_names:
            return False
        if is_ordinal_expected or self.language.is_ordinal_noun(word):
            return self.opens_sentence(following)
        return starts_afresh(following) and word not in ("-", "–")
