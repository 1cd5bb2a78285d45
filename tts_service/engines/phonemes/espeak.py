"""espeak-ng, which is one global, stateful reader for the whole process."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import cache

from piper import espeakbridge
from piper.phonemize_espeak import ESPEAK_DATA_DIR

_LOCK = threading.Lock()
# Control characters start espeak's commands, "[[" its phoneme input, and surrogates raise.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\[\]]")
_LANGUAGE_SWITCH = re.compile(r"\([^)]+\)")


def phonemize(voice: str, texts: Iterable[str]) -> list[str]:
    """Each text in decomposed IPA, with spaces between words and a mark after each clause."""
    with _LOCK:
        _initialize()
        espeakbridge.set_voice(voice)
        return [_read(text) for text in texts]


def has_voice(voice: str) -> bool:
    try:
        phonemize(voice, [])
    except (RuntimeError, ValueError):
        return False
    return True


@cache
def _initialize() -> None:
    espeakbridge.initialize(str(ESPEAK_DATA_DIR))


def _read(text: str) -> str:
    # Without the final space, the end of "so.." stays in espeak and opens the next text.
    clauses = espeakbridge.get_phonemes(_NOT_TEXT.sub(" ", text) + " ")
    phonemes = "".join(
        _LANGUAGE_SWITCH.sub("", clause) + (f"{mark} " if mark else "" if is_end else " ")
        for clause, mark, is_end in clauses
    )
    # Piper's voices were trained with a space after a comma, even a final one.
    return unicodedata.normalize("NFD", re.sub(r"(?<=[.?!]) $", "", phonemes))
