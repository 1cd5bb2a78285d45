"""The languages that have a normalizer of their own."""

from collections.abc import Callable

from tts_service.text.language import primary_subtag
from tts_service.text.normalize.en import EnglishNormalizer
from tts_service.text.normalize.generic import GenericNormalizer
from tts_service.text.normalize.protocol import Normalizer

NORMALIZERS: dict[str, Callable[[str], Normalizer]] = {
    "en": EnglishNormalizer,
}
"""Factories by primary subtag. Each is called with the whole tag, region included."""


def normalizer_for(language: str) -> Normalizer:
    """The normalizer for a BCP 47 tag: the language's own, or else the generic one."""
    return NORMALIZERS.get(primary_subtag(language), GenericNormalizer)(language)
