"""Groups tokens into clauses.

The cuts depend on the tokens alone, never on when they came or on whether the listener is in a
hurry. Each clause is normalized with what came before it and nothing after, so it says the same
words whether it is spoken at once or as part of its sentence.
"""

from dataclasses import replace

from tts_service.text.abbreviations import CALENDAR
from tts_service.text.characters import weight
from tts_service.text.cuts import (
    SentenceEnds,
    cut_quality,
    ends_clause,
    has_pause,
    has_stop,
    is_prose,
)
from tts_service.text.tokens import Boundary, Clause, Token, stronger
from tts_service.values import Ending

LONGEST_WRITTEN = 300
_FEWEST_WORDS = 3
_FEWEST_UNSPACED = 20
_CONTEXT_TOKENS = 10


class Splitter:
    def __init__(self, language: str) -> None:
        self._sentence_ends = SentenceEnds(language)
        self.held: list[Token] = []
        self._weight = 0
        self._context: tuple[Token, ...] = ()
        self._starts_line = True
        self._next_item = 1
        self._in_list = False
        self._last_is_item_number = False

    def add(self, token: Token) -> list[Clause]:
        """Take a word, or punctuation for the last held word."""
        clauses = []
        if not token.core:
            self.held[-1] = self.held[-1].followed_by(token)
            return self._cut_if_ended(None)
        if self.held:
            clauses += self._cut_if_ended(token)
        self._last_is_item_number = self._numbers_an_item(token)
        if self._last_is_item_number:
            if self.held and self._next_item > 2:
                clauses += self.close(Boundary(Ending.SENTENCE, adds_stop=True))
            self._last_is_item_number = True
        self._starts_line = False
        self.held.append(token)
        self._weight += weight(token.core) + len(token.trail) + 1
        while self._weight > LONGEST_WRITTEN and len(self.held) > 1:
            clauses.append(self._cut_overlong())
        return clauses + self._cut_if_ended(None)

    def close(self, boundary: Boundary) -> list[Clause]:
        """Give up everything held."""
        is_item = self._in_list and self._starts_with_item()
        if boundary.ending.value >= Ending.SENTENCE.value:
            self._starts_line = True
        if not self.held:
            if self._starts_line:
                self._context = ()
            return []
        last = self.held[-1]
        ending = Ending.SENTENCE if has_stop(last) else self._pause_after(last)
        ending = stronger(ending, boundary.ending)
        adds_stop = boundary.adds_stop or (is_item and self._starts_line)
        return [self._cut(len(self.held), ending, adds_stop)]

    def release(self, *, mid_word: bool) -> list[Clause]:
        """Give up what is held, except a figure that the unfinished word may belong to."""
        count = len(self.held)
        while mid_word and count and _may_go_on(self.held[count - 1]):
            count -= 1
        if count == len(self.held):
            return self.close(Boundary())
        return [self._cut(count, self._pause_after(self.held[count - 1]))] if count else []

    def _starts_with_item(self) -> bool:
        first = (*self._context, *self.held)[:1]
        return bool(first) and first[0].core == str(self._next_item - 1)

    def _numbers_an_item(self, token: Token) -> bool:
        if token.trail not in (".", ")") or not (token.core.isdecimal() and len(token.core) <= 2):
            return False
        number = int(token.core)
        previous = self._before(0)
        is_next = self._in_list and number == self._next_item and not previous
        is_first = number == 1 and (not previous or previous.trail == ":")
        if not (self._starts_line or is_next or is_first):
            return False
        self._in_list, self._next_item = True, number + 1
        return True

    def _before(self, count: int) -> Token | None:
        """The token of this sentence before the last `count` held."""
        if len(self.held) > count:
            return self.held[-count - 1]
        return self._context[-1] if self._context else None

    def _cut_if_ended(self, following: Token | None) -> list[Clause]:
        last = self.held[-1]
        if not last.trail:
            return []
        if self._last_is_item_number:
            if following:
                self.held[-1] = replace(last, trail=",")
            return []
        ends_sentence = self._sentence_ends.after(self._before(1), last, following)
        if ends_sentence:
            return [self._cut(len(self.held), Ending.SENTENCE)]
        is_enough = len(self.held) >= _FEWEST_WORDS or weight(last.core) >= _FEWEST_UNSPACED
        if ends_sentence is False and is_enough and ends_clause(last, following):
            return [self._cut(len(self.held), Ending.CLAUSE)]
        return []

    def _cut_overlong(self) -> Clause:
        held = self.held
        counts = range(max(1, len(held) // 3), len(held))
        best = max(counts, key=lambda count: (cut_quality(held[count - 1], held[count]), count))
        return self._cut(best, self._pause_after(held[best - 1]))

    @staticmethod
    def _pause_after(token: Token) -> Ending:
        return Ending.CLAUSE if has_pause(token) else Ending.NONE

    def _cut(self, count: int, ending: Ending, adds_stop: bool = False) -> Clause:
        clause = Clause(tuple(self.held[:count]), self._context, ending, adds_stop)
        del self.held[:count]
        self._weight = sum(weight(token.core) + len(token.trail) + 1 for token in self.held)
        goes_on = ending in (Ending.NONE, Ending.CLAUSE)
        self._context = (self._context + clause.tokens)[-_CONTEXT_TOKENS:] if goes_on else ()
        return clause


def _may_go_on(token: Token) -> bool:
    """Whether the token may be the first part of "$6.2 million", "Dr. Chen" or "May 5"."""
    return (
        has_stop(token)
        or (not is_prose(token)
        and not token.core.isalpha())
        or token.core.lower() in CALENDAR
    )
