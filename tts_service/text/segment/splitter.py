"""Groups tokens into clauses.

Boundaries depend on the tokens alone, never on when they arrived or on how much audio is buffered.
Each clause is normalized with what came before it and nothing after, so it has the same words
whether it is spoken at once or as part of its sentence.
"""

from dataclasses import replace
from string import ascii_lowercase

from tts_service.text.characters import weight
from tts_service.text.segment.boundaries import BoundaryRules, decide, has_pause
from tts_service.text.tokens import LONGEST_WRITTEN, Boundary, Clause, Token, is_full_stop, stronger
from tts_service.text.types import Ending

_FEWEST_WORDS = 3
_FEWEST_LETTERS = 20
_CONTEXT_TOKENS = 10
_ROMAN_ITEMS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")


class Splitter:
    """Holds tokens until a boundary is certain, then returns them as a clause."""

    def __init__(self, rules: BoundaryRules) -> None:
        self.held: list[Token] = []
        self._rules = rules
        self._weight = 0
        self._context: tuple[Token, ...] = ()
        self._starts_line = True
        self._item_number = 0
        self._in_item = False
        self._last_is_item_label = False

    def add(self, token: Token) -> list[Clause]:
        """Add a word, or punctuation for the last held word, and return the clauses that end."""
        if not token.core:
            self.held[-1] = self.held[-1].followed_by(token)
            return self._take_if_ended(None)
        if self.held and (joined := _as_possessive(self.held[-1], token)):
            self.held[-1] = joined
            return self._take_if_ended(None)
        clauses = self._take_if_ended(token) if self.held else []
        self._last_is_item_label = self._is_item_label(token)
        if self._last_is_item_label:
            self._item_number, self._in_item = _item_number(token), True
        self._starts_line = False
        self.held.append(token)
        self._weight += token.weight
        while self._weight > LONGEST_WRITTEN and len(self.held) > 1:
            clauses.append(self._take_overlong())
        return clauses + self._take_if_ended(None)

    def close(self, boundary: Boundary) -> list[Clause]:
        """Return everything held as a clause, at a forced boundary."""
        clauses = []
        ends_line = is_full_stop(boundary.ending)
        if self.held:
            ending = stronger(self._ending_as_written(), boundary.ending)
            adds_stop = boundary.adds_stop or (ends_line and self._in_item)
            clauses.append(self._take(len(self.held), ending, adds_stop=adds_stop))
        if ends_line:
            self._context, self._starts_line, self._in_item = (), True, False
        return clauses

    def release(self, *, mid_word: bool) -> list[Clause]:
        """Return what is held, except a number, title or lone word that needs the next word."""
        count = len(self.held)
        if count and self.held[-1].trail == "." and self._ending_as_written() is Ending.NONE:
            mid_word = True  # "Mrs." needs its name.
        while mid_word and count and self._rules.may_go_on(self.held[count - 1]):
            count -= 1
        if mid_word and count and self._is_lone_word(count - 1):
            count -= 1
        if count == len(self.held):
            return self.close(Boundary())
        return [self._take(count, _pause_after(self.held[count - 1]))] if count else []

    def _is_lone_word(self, index: int) -> bool:
        """Whether the held word is all there is so far of its clause, like the "I" of "I have"."""
        opens_clause = index == 0 or has_pause(self.held[index - 1])
        return opens_clause and not self.held[index].trail

    def _ending_as_written(self) -> Ending:
        if self._rules.ends_sentence(self._earlier(), self.held[-1]) is False:
            return _pause_after(self.held[-1])
        return Ending.SENTENCE

    def _is_item_label(self, token: Token) -> bool:
        if not (number := _item_number(token)):
            return False
        if self._starts_line and token.core.isdecimal():
            return True
        if token.core.isupper() and not self._starts_line:
            return False
        previous = next(reversed(self.held or self._context), None)
        is_in_turn = number in (1, self._item_number + 1)
        return is_in_turn and (not previous or previous.trail in (":", ";"))

    def _earlier(self) -> list[Token]:
        """Up to three tokens of this sentence before the last one held."""
        return [*self._context[-3:], *self.held[-4:-1]][-3:]

    def _take_if_ended(self, following: Token | None) -> list[Clause]:
        last, count = self.held[-1], len(self.held)
        if not last.trail:
            if (
                following
                and self._rules.opens_clause(following, count)
                and self._rules.is_prose(last)
            ):
                return [self._take(count, Ending.NONE)]
            return []
        if self._last_is_item_label and last.trail in (".", ")"):
            if following and not self._rules.ordinals_take_period:
                self.held[-1] = replace(last, trail=",")
            return []
        ends_sentence = decide(self._rules.ends_sentence(self._earlier(), last), following)
        if ends_sentence:
            return [self._take(count, Ending.SENTENCE)]
        is_enough = count >= _FEWEST_WORDS or weight(last.core) >= _FEWEST_LETTERS
        if (
            ends_sentence is False
            and is_enough
            and decide(self._rules.ends_clause(last), following)
        ):
            return [self._take(count, Ending.CLAUSE)]
        return []

    def _take_overlong(self) -> Clause:
        held = self.held
        counts = range(max(1, len(held) // 3), len(held))
        best = max(counts, key=lambda at: (self._rules.split_score(held[at - 1], held[at]), at))
        return self._take(best, _pause_after(held[best - 1]))

    def _take(self, count: int, ending: Ending, *, adds_stop: bool = False) -> Clause:
        clause = Clause(tuple(self.held[:count]), self._context, ending, adds_stop)
        del self.held[:count]
        self._weight = sum(token.weight for token in self.held)
        sentence = () if is_full_stop(ending) else self._context + clause.tokens
        self._context = sentence[-_CONTEXT_TOKENS:]
        # The context is normalized again with the next clause.
        while sum(token.weight for token in self._context[:-1]) > LONGEST_WRITTEN // 2:
            self._context = self._context[1:]
        return clause


def _as_possessive(owner: Token, token: Token) -> Token | None:
    """The SSML element `owner` joined with the "'s" after it, if that is what `token` is."""
    if not owner.substitute or owner.trail or (token.lead, token.core) != ("'", "s"):
        return None
    return replace(
        owner.followed_by(token), end=token.end, substitute=owner.substitute.possessive()
    )


def _item_number(token: Token) -> int:
    """The number in a list item's label: 2 for "2.", "b)" and "II.". Zero if it is no label."""
    if token.trail not in (".", ")"):
        return 0
    if token.core.isdecimal() and len(token.core) <= 2:
        return int(token.core)
    label = token.core.lower()
    if label in _ROMAN_ITEMS:
        return _ROMAN_ITEMS.index(label) + 1
    return ascii_lowercase.find(label) + 1 if len(label) == 1 else 0


def _pause_after(token: Token) -> Ending:
    return Ending.CLAUSE if has_pause(token) else Ending.NONE
