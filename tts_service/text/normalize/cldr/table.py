"""`LanguageTable`: what the shared rules need of a language, beyond what CLDR has.

Word lists are in lower case. In a glossary, "/" separates a singular from its plural.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeAlias

from tts_service.text.normalize.chain import LinkedToken


class Gender(Enum):
    MASCULINE = "masculine"
    FEMININE = "feminine"
    NEUTER = "neuter"


Inflection: TypeAlias = Callable[[str, LinkedToken, Gender], str]
"""Fits a number's words to the words around its token, and to the gender of its noun."""


def uninflected(words: str, token: LinkedToken, gender: Gender) -> str:
    return words


@dataclass(frozen=True, kw_only=True, eq=False)
class LanguageTable:
    locale: str
    """CLDR's name for the language, such as "pt_PT"."""
    regions: Mapping[str, "LanguageTable"] = field(default_factory=dict)
    """The tables of the regions that differ, by region subtag."""

    # Number words.
    has_gendered_rules: bool = True
    """Whether to use CLDR's masculine and feminine rule sets."""
    respellings: Sequence[tuple[str, str]] = ()
    """Patterns and replacements that correct CLDR's number words."""
    inflect_cardinal: Inflection = uninflected
    inflect_ordinal: Inflection = uninflected
    largest_ordinal: int = 10**9
    """CLDR's ordinals are wrong above this, so a cardinal is said."""
    ordinal_suffixes: Mapping[str, Gender | None]
    """What may follow an ordinal's digits. With None, the noun decides the gender."""
    ordinals_take_period: bool = False
    minus: str
    comma: str
    point: str = ""
    """The word for a decimal point, if it is not read as a comma."""
    groups_with_comma: bool = False
    """Whether "1,250" is over a thousand."""
    longest_decimals: int = 2
    """Up to this many decimals are read as one number, and more digit by digit."""
    singular_below_two: bool = False
    hundred: str = ""
    """Set if 1987 is the year "nineteen hundred eighty-seven"."""
    denominator: Callable[[int, str, str], str | None]
    """Names a fraction's parts, from the denominator and its cardinal and ordinal."""
    half: Inflection
    """Says a half of something. It is given the words for one of it."""
    and_a_half: Inflection
    """Adds a half to the words for a whole number."""

    # Words between numbers.
    and_: str
    to: str
    inflect_to: Callable[[LinkedToken], str] | None = None
    """The word for a range's dash, where it is not always `to`."""
    against: str
    """As in a score of 2:1."""
    out_of: str
    per: str
    times: str
    of: str = ""
    """What joins "million" or a fraction to its unit."""
    elisions: Sequence[tuple[str, str]] = ()
    """Patterns and replacements for `of` and `per` before a vowel."""
    marks: Mapping[str, str]
    """The names of the characters in an address."""
    symbols: Mapping[str, str]
    """The words for symbols in running text."""

    # Quantities.
    scales: Mapping[str, str]
    """Thousands, millions and so on, by abbreviation."""
    units: Mapping[str, str]
    """Units that CLDR lacks or names awkwardly, by symbol."""
    currencies: Mapping[str, str]
    """Everyday names by symbol and code. After ":" come the hundredths."""
    cents_link: str = ""
    """What joins an amount to its cents. Without one, only foreign cents are named."""

    # Dates and times.
    date_link: str = ""
    last_ordinal_day: int = 1
    """Days of the month up to this one are ordinals."""
    says_hours: bool = True
    clock_word: str = ""
    """What follows the hour, if it is not the unit's name."""
    minutes_link: str = ""
    day_periods: Sequence[str] = ()
    """The words for "a.m.", for "p.m." and for "p.m." from eight on."""
    time_cues: frozenset[str]
    date_cues: frozenset[str]
    year_cues: frozenset[str] = frozenset()

    # Codes and names.
    code_cues: str
    """A pattern for the words that announce a phone number or code."""
    dictates_pairs: bool = False
    labels: frozenset[str]
    """Nouns after which a number names something and counts nothing: "room 1"."""
    kings: frozenset[str]
    queens: frozenset[str]
    last_ordinal_ruler: int = 99
    ruler_article: Inflection = uninflected

    # Abbreviations. One with a capital matches only so, and one with a period only before one.
    leading: Mapping[str, str]
    """Those that never end a sentence. After "/" comes the form to use if no name follows, and
    after "|" the form for a woman's name."""
    trailing: Mapping[str, str]
    """After "/" comes the first word's plural."""
    before_number: Mapping[str, str]
    after_ordinal: Mapping[str, str] = field(default_factory=dict)
    street_suffix: str = ""
    """What "str." stands for at the end of a word."""

    # Grammar.
    genders: Mapping[Gender, str] = field(default_factory=dict)
    """Patterns for nouns, tried in order. A noun that matches none is masculine."""
    capitalizes_nouns: bool = False
    plural_ending: str = ""
    """The letter that every plural ends in, if there is one."""
    articles: frozenset[str]
    """Words after which a number is likely to be an ordinal."""
    hour_articles: frozenset[str] = frozenset()
    """Words after which a number is a feminine hour: "a la 1"."""
    day_parts: frozenset[str] = frozenset()
    """Words that make a feminine hour of the number two before them: "2 da tarde"."""
    function_words: frozenset[str]
    """Words that often follow a number and are not what it counts."""
    modifiers: frozenset[str] = frozenset()
    """Words that may stand between a number and its noun without showing its gender."""
    suffixes: str = ""
    """A pattern for the endings that make one word with a number: "3-fach", "20%ig"."""
    ordinal_nouns: str = ""
    """A pattern for the nouns that make an ordinal of the number or numeral before them."""
    sentence_openers: frozenset[str]
    clause_openers: frozenset[str]
    conjunctions: frozenset[str]
