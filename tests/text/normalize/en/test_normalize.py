import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tts_service.text.language import region_subtag
from tts_service.text.normalize.chain import chain
from tts_service.text.normalize.en.table import RULES
from tts_service.text.normalize.engine import RuleEngine


def load_readings():
    _, *sections = (Path(__file__).parent / "readings.txt").read_text("utf-8").split("\n# ")
    for section in sections:
        heading, *lines = section.splitlines()
        language = heading if heading.startswith("en-") else "en-US"
        for written, spoken in zip(lines[::2], lines[1::2], strict=True):
            yield written, language, spoken.strip()


READINGS = list(load_readings())
FRAGMENTS = sorted({token for written, _, _ in READINGS for token in written.split()})


def normalize(text, language):
    return RuleEngine(RULES, language).normalize_words(text.split())


def shares(text, language="en-US"):
    return [form.text for form in normalize(text, language)]


@pytest.mark.parametrize(("written", "language", "spoken"), READINGS, ids=[r[0] for r in READINGS])
def test_reads(written, language, spoken):
    assert " ".join(filter(None, shares(written, language))) == spoken


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("$6.2 million", ["six point two", "million dollars"]),
        ("300 USD", ["three hundred", "U S dollars"]),
        ("USD 5", ["five", "U S dollars"]),
        ("6:45 PM", ["six forty five", "P M"]),
        ("25 July 2012", ["the twenty fifth of", "July", "twenty twelve"]),
        ("(415) 555-0163", ["four one five", "five five five, zero one six three"]),
        ("8 fl. oz.", ["eight", "fluid", "ounces"]),
        ("1980 s", ["nineteen", "eighties"]),
        ("well - yes ...", ["well", "", "yes", ""]),
    ],
)
def test_words_are_shared_out_among_tokens(written, expected):
    assert shares(written) == expected


@pytest.mark.parametrize(
    ("written", "is_stop"),
    [
        ("Dr. Chen left.", [False, True, True]),
        ("Ask Dr.", [True, False]),
        ("7 a.m. sharp", [True, False, True]),
        ("7 a.m.", [True, True]),
        ("Elm St. It rained.", [True, True, True, True]),
        ("e.g. The Times", [False, True, True]),
        ("J. K. Rowling", [False, False, True]),
        ("No. I paid $5.", [True, True, True, True]),
    ],
)
def test_an_abbreviation_owns_its_period_unless_the_sentence_ends(written, is_stop):
    assert [not form.owns_period for form in normalize(written, "en")] == is_stop


@pytest.mark.parametrize(
    ("languages", "spoken"),
    [
        (["en", "en-US", "en_us", "en-CA", "en-Latn-US", "en-x-gb"], "March fourth"),
        (["en-GB", "en_gb", "en-AU", "en-Latn-IN", "en-150", "en-gb-x-rp"], "the third of April"),
    ],
)
def test_the_region_orders_day_and_month(languages, spoken):
    assert {shares("on 3/4", language)[1] for language in languages} == {spoken}


def test_a_number_too_long_to_name_is_read_digit_by_digit():
    assert shares("$" + "7" * 30) == ["seven " * 30 + "dollars"]
    assert shares("7" * 5000) == [" ".join(["seven"] * 5000)]


def test_every_rule_takes_some_token_of_the_readings():
    """Catches a rule that has no example, or that those before it in the table leave nothing to."""
    unused = {*RULES.with_digits, *RULES.without_digits}
    for written, language, _ in READINGS:
        token = chain(written.split(), region_subtag(language))
        while not token.is_edge:
            rules = RULES.rules_for(token.text)
            matches = ((rule, rule.pattern.fullmatch(token.text)) for rule in rules)
            taken = (rule for rule, match in matches if match and rule.read(match, token))
            unused.discard(next(taken, None))
            token = token.after
    assert [rule.read.__name__ for rule in unused] == []


fragments = st.sampled_from(FRAGMENTS) | st.text("0123456789$%/:.,-–+°½²#@x'", max_size=6)
tokens = st.lists(fragments | st.text(max_size=3), min_size=1, max_size=3).map("".join)


@settings(max_examples=250)
@given(st.lists(tokens, max_size=6).map(" ".join), st.sampled_from(["en-US", "en-GB"]))
def test_any_text_is_read_with_no_digit_or_sign_left(text, language):
    for token, spoken in zip(text.split(), shares(text, language), strict=True):
        assert not {"Nd", "No", "Sc", "Sm"} & set(map(unicodedata.category, spoken))
        assert not set("%&@#/") & set(spoken)
        assert spoken or not any(
            character.isalpha() or character.isdecimal() for character in token
        )
