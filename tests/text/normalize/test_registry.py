"""A language is one class and one registry line, as this toy language shows."""

import pytest

from tests.text.driving import as_tokens, read, speech, texts, words
from tts_service.text.normalize.cldr import CldrNormalizer, load
from tts_service.text.normalize.en import EnglishNormalizer
from tts_service.text.normalize.engine import RuleEngine
from tts_service.text.normalize.generic import GenericNormalizer
from tts_service.text.normalize.measures import MeasureNormalizer
from tts_service.text.normalize.registry import NORMALIZERS, normalizer_for, preload_languages
from tts_service.text.normalize.rules import Period, RuleTable, Split, rule
from tts_service.text.segment.boundaries import BoundaryRules
from tts_service.text.types import Pronunciation, TextFormat

DIGITS = {"1": "wan", "2": "tu", "3": "tri"}


@rule(r"[123]", Period.ABBREVIATION)
def digit(match, token):
    is_ordinal = token.trail == "." and not token.after.is_edge
    return DIGITS[token.text] + "ta" * is_ordinal


@rule(r"(\d)(kr)")
def price(match, token):
    return Split(match.groups())


@rule("kr")
def currency(match, token):
    if not token.previous.text.isdecimal():
        return None
    return "krun" if token.region == "XB" else "krona"


@rule("Hrr", Period.ABBREVIATION)
def title(match, token):
    return "Herra"


class ToyNormalizer:
    boundary_rules = BoundaryRules(
        leading=frozenset({"hrr"}), ordinals_take_period=True, sentence_openers=frozenset({"nu"})
    )

    def __init__(self, language):
        table = RuleTable(
            with_digits=[digit, price],
            without_digits=[currency, title],
            fallback=str,
            ends_sentence=lambda token: token.after.is_edge,
        )
        self.normalize = RuleEngine(table, language).normalize

    def say_as(self, text, interpret_as, format):
        return " ".join(DIGITS[each] for each in text) if interpret_as == "digits" else None


@pytest.fixture
def toy(monkeypatch):
    """The tag of the toy language, from the range that BCP 47 leaves for private use."""
    monkeypatch.setitem(NORMALIZERS, "qaa", ToyNormalizer)
    return "qaa"


TEXT = "Hrr. Olo kom 3. Mai med 2kr. Han var 1. Nu slut."


@pytest.mark.parametrize("arrive", [str, as_tokens, list])
def test_a_registered_language_splits_and_normalizes_by_its_own_rules(toy, arrive):
    segments = read(arrive(TEXT), language=toy)
    assert texts(segments) == ["Hrr. Olo kom 3. Mai med 2kr.", "Han var 1.", "Nu slut."]
    assert speech(segments) == "Herra Olo kom trita Mai med tu krona. Han var wan. Nu slut."
    assert words(segments)[0].text == "Hrr."


def test_the_same_language_unregistered_is_left_to_the_voice():
    segments = read(TEXT, language="qaa")
    assert texts(segments)[:2] == ["Hrr.", "Olo kom 3."]
    assert speech(segments) == TEXT


def test_rules_see_the_region(toy):
    assert speech(read("2 kr", language="QAA_xb")) == "tu krun"


def test_say_as_and_respellings_use_the_language(toy):
    ssml = '<say-as interpret-as="digits">321</say-as> par'
    entries = [Pronunciation("par", spoken="2 kr")]
    assert speech(read(ssml, TextFormat.SSML, toy, entries)) == "tri tu wan tu krona"


def test_verbatim_text_takes_only_the_boundary_rules(toy):
    segments = read(TEXT, TextFormat.VERBATIM, toy)
    assert len(segments) == 3
    assert speech(segments) == TEXT


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("en", EnglishNormalizer),
        ("EN_gb", EnglishNormalizer),
        ("enm", GenericNormalizer),
        ("de-DE", CldrNormalizer),
        ("PT_br", CldrNormalizer),
        ("ru", MeasureNormalizer),
        ("../ru", GenericNormalizer),
        ("", GenericNormalizer),
    ],
)
def test_lookup_is_by_primary_subtag(tag, expected):
    assert type(normalizer_for(tag)) is expected


def test_after_preloading_no_turn_loads_a_language_whatever_its_region():
    load.cache_clear()
    preload_languages(["pt-BR", "ja"])
    loads = load.cache_info().misses
    for tag in ("pt", "pt-PT", "pt-AO", "pt-ZZ"):
        normalizer_for(tag)
    assert load.cache_info().misses == loads == 2
