"""espeak-ng, which is one global, stateful reader for the whole process."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import piper.voice
from piper import espeakbridge
from piper.phonemize_espeak import EspeakPhonemizer

# Control characters start espeak's commands, "[[" its phoneme input, and surrogates raise.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\[\]]")
_LANGUAGE_SWITCH = re.compile(r"\([^)]+\)")
_LONGEST_WORD = 20


def phonemize(voice: str, texts: Iterable[str]) -> list[str]:
    """Each text in decomposed IPA, with spaces between words and a mark after each clause."""
    # Starting espeak a second time frees tables that it goes on using. So this shares the lock
    # and the instance of piper-tts, in case that runs in the same process.
    with piper.voice._ESPEAK_PHONEMIZER_LOCK:
        if piper.voice._ESPEAK_PHONEMIZER is None:
            piper.voice._ESPEAK_PHONEMIZER = EspeakPhonemizer()
        espeakbridge.set_voice(voice)
        return [_read(t) if len(t) > _LONGEST_WORD else _read_word(voice, t) for t in texts]


def has_voice(voice: str) -> bool:
    try:
        phonemize(voice, [])
    except (RuntimeError, ValueError):
        return False
    return True


@lru_cache(8192)
def _read_word(voice: str, word: str) -> str:
    """Each word is also read alone, to find it in its sentence. `voice` must be the current one."""
    return _read(word)


def _read(text: str) -> str:
    # Without the final space, the end of "so.." stays in espeak and opens the next text.
    clauses = espeakbridge.get_phonemes(_NOT_TEXT.sub(" ", text) + " ")
    phonemes = "".join(
        _LANGUAGE_SWITCH.sub("", clause) + (f"{mark} " if mark else "" if is_end else " ")
        for clause, mark, is_end in clauses
    )
    # Piper's voices were trained with a space after a comma, even a final one.
    return unicodedata.normalize("NFD", re.sub(r"(?<=[.?!]) $", "", phonemes))
