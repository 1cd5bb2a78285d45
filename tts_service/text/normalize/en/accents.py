"""One IPA notation for both accents, from which the American and the British sound are derived.

It is espeak's American IPA with three additions: "ɒ" for the vowel of "lot", a lone "a" for that of
"bath", and "ʲ" for the glide that only Britain has in "tune". Where that is not enough, the
American and the British sound are both given, with "|" between them.
"""

import re
from functools import lru_cache

from tts_service.text.types import IpaHint

_VOWEL = "[aeiouæɐɑɒɔəɚɛɜɪʊʌ]"
_CLOSING_R = f"ɹ(?![ˈˌ]?{_VOWEL})"
_AMERICAN = {
    "ɒɹ": "ɔːɹ",
    "ɒ": "ɑː",
    "a(?![ɪʊ])": "æ",
    "ʲ": "",
    f"(?:(?<={_VOWEL})|(?<=[ːɹ]))t(?={_VOWEL})(?!ən)": "ɾ",
}
_BRITISH = {
    "oʊ": "əʊ",
    "ʲ": "j",
    f"ɪ{_CLOSING_R}": "iə",
    f"ɛ{_CLOSING_R}": "eə",
    f"ʊ{_CLOSING_R}": "ʊə",
    _CLOSING_R: "",
    "ɚ": "ə",
}


@lru_cache(maxsize=1024)
def hint_for(word: str, sound: str) -> IpaHint:
    american, bar, british = sound.partition("|")
    return IpaHint(
        word, _derive(american, _AMERICAN), _derive(british if bar else american, _BRITISH)
    )


def _derive(sound: str, changes: dict[str, str]) -> str:
    for pattern, replacement in changes.items():
        sound = re.sub(pattern, replacement, sound)
    return sound
