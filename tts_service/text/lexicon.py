"""Applies pronunciations to a turn's tokens, the longest phrase first."""

from bisect import insort_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeAlias

import regex

from tts_service.errors import Reason, TurnError
from tts_service.text.characters import UNSPACED, clean_ipa, mask_controls
from tts_service.text.language import covers
from tts_service.text.segment.scanner import Scanner
from tts_service.text.tokens import Substitute, Token
from tts_service.text.types import Pronunciation

_Key: TypeAlias = tuple[str, ...]
_WORD_EDGE = regex.compile(rf"^|$|(?<=[-/{UNSPACED}])|(?=[-/{UNSPACED}])")
_LONGEST_PART = 40
_MOST_WORDS = 12


@dataclass(frozen=True, slots=True)
class _Reading:
    phrase: str
    """The entry's words in their own case."""
    entry: Pronunciation
    substitute: Substitute

    def rank(self) -> tuple[int, ...]:
        """The most specific reading sorts first."""
        return -self.entry.match_case, -len(self.substitute.own_mark), -len(self.entry.language)


@dataclass(frozen=True, slots=True, eq=False)
class PronunciationIndex:
    """A list of pronunciations, indexed once and then shared by any number of turns."""

    entries: list[Pronunciation] = field(default_factory=list)
    readings: dict[_Key, list[_Reading]] = field(default_factory=dict)
    openings: set[_Key] = field(default_factory=set)
    """The first words of every longer phrase."""
    can_say: Callable[[str], bool] = bool
    """An entry whose IPA fails this test is skipped."""

    def __len__(self) -> int:
        return len(self.entries)

    def add(self, entry: Pronunciation) -> bool:
        """Returns False for an entry with no word to match. Of equal entries, the last wins."""
        written = " ".join(mask_controls(entry.written).split())
        found = Scanner(markdown=False).scan(written, final=True)
        tokens = [token for token in found if isinstance(token, Token) and token.core]
        if not tokens:
            return False
        phrase = _phrase(tokens)
        if len(tokens) > _MOST_WORDS:
            problem = f"the pronunciation of {phrase[:40]!r} has more than {_MOST_WORDS} words"
            raise TurnError(Reason.OVER_LIMIT, problem)
        if ipa := clean_ipa(entry.ipa):
            substitute = Substitute(phrase, ipa, is_spoken_form=True)
        else:
            substitute = Substitute.respelling(entry.spoken)
        reading = _Reading(phrase, entry, replace(substitute, own_mark=tokens[-1].trail))
        insort_left(self.readings.setdefault(_key(tokens), []), reading, key=_Reading.rank)
        self.openings.update(_opening(tokens[:count]) for count in range(1, len(tokens)))
        self.entries.append(entry)
        return True

    def for_voice(self, can_say: Callable[[str], bool]) -> "PronunciationIndex":
        """A view without the IPA that a voice cannot say. Nothing is copied."""
        return replace(self, can_say=can_say)

    def find(self, key: _Key, phrase: str, trail: str | None, language: str) -> Substitute | None:
        """The best reading of `phrase`. `trail` follows it, or is None for part of a word."""
        for reading in self.readings.get(key, ()):
            entry, substitute = reading.entry, reading.substitute
            if (
                (phrase == reading.phrase or not entry.match_case)
                and (trail is None or trail.startswith(substitute.own_mark))
                and covers(entry.language, language)
                and (not substitute.ipa or self.can_say(substitute.ipa))
            ):
                return substitute
        return None


NO_PRONUNCIATIONS = PronunciationIndex()


class Lexicon:
    """The stage that gives matching tokens a `Substitute`, joining those of a phrase into one.

    The request's list goes first, and the operator's sees only the words that it leaves.
    """

    def __init__(
        self, own: Sequence[Pronunciation], operators: PronunciationIndex, language: str
    ) -> None:
        indexes = _build_index(tuple(own)), operators
        self._matchers = [_Matcher(index, language) for index in indexes if index]

    @property
    def held(self) -> list[Token]:
        """Tokens that may be the start of a phrase, in the order of the text."""
        return [token for matcher in reversed(self._matchers) for token in matcher.held]

    def add(self, token: Token) -> list[Token]:
        tokens = [token]
        for matcher in self._matchers:
            tokens = matcher.add(tokens)
        return tokens

    def drain(self) -> list[Token]:
        tokens: list[Token] = []
        for matcher in self._matchers:
            tokens = matcher.add(tokens) + matcher.drain()
        return tokens


class _Matcher:
    """Applies one list."""

    def __init__(self, index: PronunciationIndex, language: str) -> None:
        self._index = index
        self._language = language
        self.held: list[Token] = []

    def add(self, tokens: list[Token]) -> list[Token]:
        done: list[Token] = []
        for token in tokens:
            self.held.append(token)
            while self.held and _opening(self.held) not in self._index.openings:
                done += self._take()
        return done

    def drain(self) -> list[Token]:
        done: list[Token] = []
        while self.held:
            done += self._take()
        return done

    def _take(self) -> list[Token]:
        for count in range(len(self.held), 0, -1):
            if phrase := self._match(self.held[:count]):
                del self.held[:count]
                return [phrase]
        return self._match_parts(self.held.pop(0))

    def _match(self, tokens: list[Token]) -> Token | None:
        if any(token.substitute or not token.core for token in tokens):
            return None
        first, last = tokens[0], tokens[-1]
        key, core = _key(tokens), _phrase(tokens)
        entry = self._index.find(key, core, last.trail, self._language)
        if not entry and key[-1].endswith("'s"):
            owner = (*key[:-1], key[-1][:-2])
            entry = self._index.find(owner, core[:-2], last.trail, self._language)
            entry = entry and entry.possessive()
        if not entry:
            return None
        return replace(
            last,
            lead=first.lead,
            core=core,
            start=first.start,
            outer_start=first.outer_start,
            substitute=entry,
        )

    def _match_parts(self, token: Token) -> list[Token]:
        """Find entries inside "SQL-based", or inside a phrase written without spaces."""
        core = token.core
        if token.substitute or len(core) != token.end - token.start or "//" in core:
            return [token]
        edges = [edge.start() for edge in _WORD_EDGE.finditer(core)]
        parts: list[Token] = []
        done = 0
        for index, start in enumerate(edges):
            for end in reversed(edges[index + 1 : index + _LONGEST_PART] if start >= done else ()):
                part = core[start:end]
                if entry := self._index.find((part.casefold(),), part, None, self._language):
                    parts += _part(token, done, start, None)
                    parts += _part(token, start, end, entry)
                    done = end
                    break
        if not parts:
            return [token]
        parts += _part(token, done, len(core), None)
        parts[0] = replace(parts[0], lead=token.lead, outer_start=token.outer_start)
        parts[-1] = replace(parts[-1], trail=token.trail, outer_end=token.outer_end)
        return parts


# An agent sends the same list with every turn.
@lru_cache(maxsize=32)
def _build_index(pronunciations: tuple[Pronunciation, ...]) -> PronunciationIndex:
    index = PronunciationIndex()
    for pronunciation in pronunciations:
        index.add(pronunciation)
    return index


def _phrase(tokens: list[Token]) -> str:
    return " ".join(token.core for token in tokens)


def _opening(tokens: list[Token]) -> _Key:
    return tuple(token.core.casefold() + token.trail for token in tokens)


def _key(tokens: list[Token]) -> _Key:
    """A phrase's lookup key. Inner punctuation counts, so no match spans two sentences."""
    return (*_opening(tokens[:-1]), tokens[-1].core.casefold())


def _part(token: Token, start: int, end: int, substitute: Substitute | None) -> list[Token]:
    text = token.core[start:end]
    core = text if substitute else text.strip("-/")
    if not core:
        return []
    first = token.start + start + text.index(core)
    last = first + len(core)
    return [Token("", core, "", first, last, first, last, substitute, token.prosody)]
