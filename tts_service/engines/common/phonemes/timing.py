"""Splits each word's IPA into phonemes, and finds them in the audio."""

from collections.abc import Sequence

import regex

from tts_service.engines.common.phonemes.ipa import STRESSES
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.protocol import PhonemeSpan

# A stress mark goes with the sound after it, and a length mark, tone or diacritic with the one
# before it. The commonest diphthongs and affricates are one phoneme each.
_PHONEME = regex.compile(
    rf"[{STRESSES}]*(?:[aeɔ]ɪ|[aoə]ʊ|tʃ|dʒ|[\p{{L}}--\p{{Lm}}])"
    rf"[[\p{{M}}\p{{Lm}}\p{{Sk}}\d]--[{STRESSES}]]*",
    regex.V1,
)


def split_phonemes(ipa: str) -> list[str]:
    return _PHONEME.findall(ipa)


def locate_phonemes(tokens: Tokens, edges: Sequence[int]) -> tuple[tuple[PhonemeSpan, ...], ...]:
    """Each word's phonemes. `edges` has the sample at which each id starts, and the last's end."""
    return tuple(
        tuple(PhonemeSpan(ipa, edges[first], edges[last]) for ipa, first, last in _ids(tokens, *at))
        for at in tokens.symbol_spans
    )


def _ids(tokens: Tokens, start: int, end: int) -> list[tuple[str, int, int]]:
    """The phonemes in a span of the symbols, each with its span of ids."""
    found: list[tuple[str, int, int]] = []
    for match in _PHONEME.finditer(tokens.symbols, start, end):
        first, last = tokens.places[match.start()], tokens.places[match.end()]
        if first < last:
            found.append((match[0], first, last))
        elif found:
            # The voice spells it together with the phoneme before it, as Kokoro does "əl".
            ipa, first, last = found.pop()
            if last - first > 1:
                found += [(ipa, first, last - 1), (match[0], last - 1, last)]
            else:
                found.append((ipa + match[0], first, last))
    return found
