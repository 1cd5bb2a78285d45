"""The languages that we can read for Kokoro, and how it spells espeak's phonemes in each.

Its makers' front end, misaki, gives a diphthong or an affricate one symbol of its own. It reads
Japanese and Mandarin without espeak, and Portuguese with an espeak whose vowels differ from ours
throughout, so those three are not here.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from tts_service.engines.common.phonemes.ipa import STRESSES, VOWELS
from tts_service.text.language import primary_subtag


@dataclass(frozen=True, slots=True)
class Language:
    tag: str
    espeak_voice: str
    respellings: Mapping[str, str]
    """Patterns in espeak's IPA, and Kokoro's symbols for them. The first that matches wins."""

    @property
    def family(self) -> str:
        return primary_subtag(self.tag)


_NO_GLIDE = {"ʲ": ""}
"""Our espeak puts one between vowels. The one that Kokoro was trained with did not."""
_CLUSTERS = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "tʃ": "ʧ", "dʒ": "ʤ"}
_ENGLISH = {
    # misaki's own spellings of "I" and of "a". With no stress mark, an opening "I" is swallowed.
    r"\baɪ(?=[mldv]?\b|ˈ?[æaɐ]m\b)": "ˌI",
    r"\bɐ(?=n?\b)": "ɐ",
    **_CLUSTERS,
    **_NO_GLIDE,
    "ɔɪ": "Y",
    "ɪʲ": "i",
    f"əl(?![{VOWELS}{STRESSES}])": "ᵊl",
    "ˌ?n\u0329": "ᵊn",
    "l\u0329": "ᵊl",
    "m\u0329": "ᵊm",
    "ɚɹ?": "əɹ",
    "ɐ": "ə",
    "e": "A",
    "r": "ɹ",
    "x|c\u0327": "k",
    "ɬ": "l",
    "ʔ": "t",
    "[\u0303\u0329]": "",
}
_AMERICAN = {"oʊ": "O", "ɜːɹ?": "ɜɹ", "ɪə": "iə", **_ENGLISH, "o": "ɔ", "ɾ": "T", "ː": ""}
_BRITISH = {"[əo]ʊ": "Q", "eə": "ɛː", "iə": "ɪə", "ɪ(?!\\w)": "i", "æ": "a", **_ENGLISH, "o": "ɔ"}
_ITALIAN = {"tʃ": "ʧ", "dʒ": "ʤ", "ts": "ʦ", "dz": "ʣ", "ss": "S", "ɾ": "r"}

LANGUAGES = {
    "a": Language("en-US", "en-us", _AMERICAN),
    "b": Language("en-GB", "en", _BRITISH),
    "e": Language("es", "es", _CLUSTERS | _NO_GLIDE),
    "f": Language("fr-FR", "fr", _NO_GLIDE),
    "h": Language("hi", "hi", _NO_GLIDE),
    "i": Language("it", "it", _ITALIAN | _NO_GLIDE),
}
"""By the first letter of a voice's name."""
