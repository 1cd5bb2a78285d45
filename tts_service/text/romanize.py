"""Brings words in other scripts to Latin letters, for a voice that reads English."""

import regex
from anyascii import anyascii

# Any other script is silent. Letter by letter, Arabic or Hindi would lose its vowels, and a Chinese
# character has a different sound in each language that uses it.
_SPELLS_ITS_SOUNDS = regex.compile(
    r"[\p{Cyrillic}\p{Greek}\p{Armenian}\p{Georgian}\p{Hangul}\p{Hiragana}\p{Katakana}\p{M}ー]+"
)
_OTHER_SCRIPT = regex.compile(r"(?V1)(?:[[\p{L}--\p{Latin}--\p{Common}]ーｰ]\p{M}*)+")
_GREEK_SYMBOL = regex.compile(r"[Α-Ωα-ω]")
_RARE_LATIN_WORD = regex.compile(r"\b\p{Latin}*[Đđřƀ-ɏḀ-ỿ]\p{Latin}*")
has_latin = regex.compile(r"\p{Latin}").search
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_KANA_PAIR = regex.compile(r".[ゃゅょャュョァィゥェォ]")


def romanize(text: str) -> str:
    """The text with each word in another script transliterated, or left out if it cannot be."""
    if text.isascii():
        return text
    text = _RARE_LATIN_WORD.sub(lambda word: anyascii(word[0]), text)
    latin = _OTHER_SCRIPT.sub(lambda word: f" {_transliterate(word[0])} ", text)
    return text if latin == text else " ".join(latin.split()).replace(" ,", ",").strip(" ,")


def _transliterate(word: str) -> str:
    if _GREEK_SYMBOL.fullmatch(word):
        return word  # espeak says "alpha".
    if not _SPELLS_ITS_SOUNDS.fullmatch(word):
        return ""
    if _KANA.search(word):
        word = anyascii(_KANA_PAIR.sub(lambda pair: _kana_pair(*pair[0]), word)).replace("ou", "o")
    return regex.sub("[^a-z]", "", anyascii(word).lower())


def _kana_pair(large: str, small: str) -> str:
    """One syllable from two kana: "ki" and a small "yo" make "kyo", and "shi" with it "sho"."""
    consonant, rest = anyascii(large)[:-1], anyascii(small)
    return consonant + (rest.removeprefix("y") if consonant in ("sh", "ch", "j") else rest)
