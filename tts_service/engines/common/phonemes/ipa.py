"""IPA as people write it, brought to the spelling that espeak gives and voices were trained on."""

import unicodedata

from tts_service.errors import Reason, TurnError

_RESPELLINGS = str.maketrans(
    {
        "g": "ɡ",
        "'": "ˈ",
        "’": "ˈ",
        ",": "ˌ",
        ":": "ː",
        "ɝ": "ɜː",
        "ʧ": "tʃ",
        "ʤ": "dʒ",
        "ʦ": "ts",
        "ʣ": "dz",
        "ʨ": "tɕ",
        "ʥ": "dʑ",
        "‿": " ",
        # Tie bars, syllable breaks and the brackets round a transcription make no sound.
        **dict.fromkeys("\u0361\u035c\u200d./[]()"),
    }
)
VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɞɤɨɪɯɵɶʉʊʌʏᵻ"
STRESSES = "ˈˌ"


def normalize_ipa(ipa: str) -> str:
    symbols = " ".join(unicodedata.normalize("NFD", ipa).translate(_RESPELLINGS).split())
    return " ".join(_stress_before_vowels(word) for word in symbols.split(" "))


def unknown_phoneme(ipa: str, phoneme: str) -> TurnError:
    return TurnError(
        Reason.BAD_FIELD,
        f"The IPA {ipa!r} has {phoneme!r} (U+{ord(phoneme[0]):04X}), "
        "which is not one of this voice's phonemes.",
    )


def _stress_before_vowels(word: str) -> str:
    """Dictionaries mark stress at the start of the syllable, and espeak just before its vowel."""
    moved = stress = ""
    for symbol in word:
        if symbol in STRESSES:
            stress = symbol
        elif symbol in VOWELS:
            moved, stress = moved + stress + symbol, ""
        else:
            moved += symbol
    return word if stress else moved
