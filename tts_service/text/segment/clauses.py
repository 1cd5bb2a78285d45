"""Splits a segment into clauses, for a voice whose first audio waits for work on all of it."""

import math
from bisect import bisect
from dataclasses import replace
from itertools import accumulate

from tts_service.text.types import Ending, TextSegment

FEWEST_WORDS = 3
"""The shortest clause. A shorter one would sound clipped, and end before the next is ready."""
LONGEST_CLAUSE = 160
"""The longest clause, in spoken characters. The listener may wait while all of it is made."""


def clauses_of(segment: TextSegment) -> list[TextSegment]:
    clauses, rest = [], segment
    while size := _first_clause_size(rest):
        head, tail = rest.words[:size], rest.words[size:]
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


def _first_clause_size(segment: TextSegment) -> int:
    """The number of words in the first clause, or zero if the segment is all one clause."""
    words = segment.words
    counts = range(FEWEST_WORDS, len(words) - FEWEST_WORDS + 1)
    marked = next((count for count in counts if words[count - 1].spoken_word.punctuation), 0)
    lengths = list(accumulate(len(word.spoken_word.spoken) + 1 for word in words[: marked or None]))
    if not lengths or lengths[-1] <= LONGEST_CLAUSE:
        return marked
    even_part = lengths[-1] / math.ceil(lengths[-1] / LONGEST_CLAUSE)
    return min(max(bisect(lengths, even_part), 1), len(lengths) - 1) or marked
