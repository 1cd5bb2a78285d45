"""Cuts a passage into clauses, for a voice that has no audio until its segment is done."""

from dataclasses import replace

from tts_service.values import Ending, Passage

FEWEST_WORDS = 3
"""A shorter clause would sound clipped, and be over before the next one is made."""


def clauses_of(passage: Passage) -> list[Passage]:
    clauses, rest = [], passage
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


def _first_cut(passage: Passage) -> int:
    """How many words its first clause has. Zero: it is all one clause."""
    counts = range(FEWEST_WORDS, len(passage.words) - FEWEST_WORDS + 1)
    return next((count for count in counts if passage.words[count - 1].saying.punctuation), 0)
