"""Applies the front end's hints for English words, where espeak's reading differs from them."""

import re

from tts_service.engines.common.phonemes.ipa import VOWELS
from tts_service.text.types import IpaHint

_SPELLINGS = str.maketrans("ɾʔŋɒɔaɚɜ", "ttnɑɑæəə", "ːʲ\u0329 ")
_LINKING_R = re.compile("(?<=[əɐɚː])ɹ(?=$| )|(?<=[ɚɜ])ː?ɹ")
_WEAK_VOWEL = re.compile("(?<![ˈeoəæɑ])[ᵻɪiɐʌʊu]|^ɛ")
_EEZ = re.compile("(?<!ˈ)iːz$")
"""Unstressed, but not weak: it tells the plural of "axis" from that of "axe"."""
_SYLLABLE = re.compile(f"[{VOWELS}]+")


def in_accent(hint: IpaHint, voice: str) -> str:
    """The hint's phonemes for one of espeak's English voices."""
    if voice.lower().startswith("en-us"):
        return hint.american
    if voice.lower().endswith("-rp"):
        return re.sub("a(?![ɪʊ])", "ɑː", hint.british)
    return hint.british.replace("æ", "a")  # espeak's "en" has one vowel for "trap" and "bath".


def apply_hint(said: str, wanted: str) -> str:
    """The phonemes for a word that espeak `said` in its sentence, keeping its sentence stress."""
    if sounds_alike(said, wanted):
        return said
    return wanted.replace("ˈ", "ˌ") if "ˌ" in said and "ˈ" not in said else wanted


def sounds_alike(first: str, second: str) -> bool:
    """Whether two readings differ only in weak vowels, linking sounds and the degree of stress."""
    return _outline(first) == _outline(second)


def _outline(phonemes: str) -> str:
    if "ˈ" not in phonemes:
        phonemes = phonemes.replace("ˌ", "ˈ", 1)
    if "ˈ" not in phonemes:
        phonemes = _SYLLABLE.sub(r"ˈ\g<0>", phonemes, count=1)
    plain = _LINKING_R.sub("", _EEZ.sub("Iz", phonemes.replace("ˌ", ""))).translate(_SPELLINGS)
    return _WEAK_VOWEL.sub("ə", plain)
