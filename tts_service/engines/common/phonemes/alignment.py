"""Finds each word in a sentence's phonemes.

Counting spaces fails, because espeak runs words together ("of the") and splits others. So each
word is also read alone, and those readings are lined up with the sentence's by edit distance.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeAlias

from rapidfuzz.distance import Levenshtein

Span: TypeAlias = tuple[int, int]

BETWEEN_WORDS = " ,;:.?!"


def locate_words(sentence: str, words: Sequence[str]) -> list[Span]:
    """Where each word lies in the sentence, in order, without the spaces and marks around it."""
    apart = " ".join(words)
    places = [len(sentence)] * (len(apart) + 2)
    for edit in Levenshtein.opcodes(apart, sentence):
        for step in range(edit.src_end - edit.src_start):
            places[edit.src_start + step] = min(edit.dest_start + step, edit.dest_end)
    # A word runs up to the space after it, so what the sentence adds to it ("far‿away") is its own.
    cuts = [places[end - 1] for end in accumulate(len(word) + 1 for word in words)]
    return [_trim(sentence, start, end) for start, end in zip([0, *cuts], cuts, strict=False)]


def _trim(sentence: str, start: int, end: int) -> Span:
    word = sentence[start:end].lstrip(BETWEEN_WORDS)
    start = end - len(word)
    return start, start + len(word.rstrip(BETWEEN_WORDS))
