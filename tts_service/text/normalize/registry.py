"""The languages that have a normalizer of their own."""

from collections.abc import Callable, Iterable
from functools import partial

from tts_service.text.language import primary_subtag
from tts_service.text.normalize.cldr import CldrNormalizer, load
from tts_service.text.normalize.cldr.tables import de, es, fr, it, nl, pt
from tts_service.text.normalize.en import EnglishNormalizer
from tts_service.text.normalize.generic import GenericNormalizer
from tts_service.text.normalize.measures import MeasureNormalizer
from tts_service.text.normalize.protocol import Normalizer

_TABLES = {
    "de": de.GERMAN,
    "es": es.SPANISH,
    "fr": fr.FRENCH,
    "it": it.ITALIAN,
    "nl": nl.DUTCH,
    "pt": pt.PORTUGUESE,
}
NORMALIZERS: dict[str, Callable[[str], Normalizer]] = {
    "en": EnglishNormalizer,
    **{language: partial(CldrNormalizer, table) for language, table in _TABLES.items()},
}
"""Factories by primary subtag. Each is called with the whole tag, region included."""


def normalizer_for(language: str) -> Normalizer:
    """The normalizer for a BCP 47 tag: the language's own, or else the most that CLDR allows."""
    if own := NORMALIZERS.get(primary_subtag(language)):
        return own(language)
    return (MeasureNormalizer if MeasureNormalizer.knows(language) else GenericNormalizer)(language)


def preload_languages(languages: Iterable[str]) -> None:
    """Reads the number words of a voice's languages, so that no turn waits for them.

    A language without a table is left to its first turn: a voice may list hundreds, and each has
    only one small file.
    """
    primaries = set(map(primary_subtag, languages))
    for table in filter(None, map(_TABLES.get, primaries)):
        for variant in (table, *table.regions.values()):
            load(variant)
    if primaries - NORMALIZERS.keys():
        MeasureNormalizer.preload()
