"""Cuts a segment into clauses, for a voice that has no audio until its segment is done."""

import math
from bisect import bisect
from dataclasses import replace
from itertools import accumulate

from tts_service.text.types import Ending, TextSegment

FEWEST_WORDS = 3
"""A shorter clause would sound clipped, and be over before the next one is made."""
LONGEST_CLAUSE = 160
"""In spoken characters. The listener may have to wait for all of it."""


def clauses_of(segment: TextSegment) -> list[TextSegment]:
    clauses, rest = [], segment
    while cut := _first_cut(rest):
        head, tail = rest.words[:cut], rest.words[cut:]
        between = rest.text[head[-1].end - rest.start : tail[0].start - rest.start]
        # Closing marks stay with the clause before the space, and opening ones with the next.
        closing = len(between) - len(between.lstrip(",;:.…—–\"')]”’*_"))
        end = head[-1].end + closing
        start = end + len(between[closing:]) - len(between[closing:].lstrip())
        text = rest.text[: end - rest.start]
        clauses.append(
            replace(rest, text=text, end=end, words=head, ending=Ending.CLAUSE, pause_ms=None)
        )
        rest = replace(rest, text=rest.text[start - rest.start :], start=start, words=tail)
    return [*clauses, rest]


def _first_cut(segment: TextSegment) -> int:
    """How many words its first clause has. Zero: it is all one clause."""
    words = segment.words
    counts = range(FEWEST_WORDS, len(words) - FEWEST_WORDS + 1)
    marked = next((count for count in counts if words[count - 1].spoken_word.punctuation), 0)
    lengths = list(accumulate(len(word.spoken_word.spoken) + 1 for word in words[: marked or None]))
    if not lengths or lengths[-1] <= LONGEST_CLAUSE:
        return marked
    even_part = lengths[-1] / math.ceil(lengths[-1] / LONGEST_CLAUSE)
    return min(max(bisect(lengths, even_part), 1), len(lengths) - 1) or marked
