"""Applies a turn's pronunciations to its tokens, the longest phrase first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import regex

from tts_service.errors import Reason, TurnError
from tts_service.text.characters import UNSPACED, clean_ipa, mask_controls
from tts_service.text.segment.scanner import Scanner
from tts_service.text.tokens import Substitute, Token
from tts_service.text.types import Pronunciation

_Key: TypeAlias = tuple[str, ...]
_WORD_EDGE = regex.compile(rf"^|$|(?<=[-/{UNSPACED}])|(?=[-/{UNSPACED}])")
_LONGEST_PART = 40
_MOST_WORDS = 12


@dataclass(frozen=True, slots=True)
class _Index:
    entries: dict[_Key, Substitute]
    openings: frozenset[_Key]
    """The first words of every longer phrase."""


class Lexicon:
    """The stage that gives matching tokens a `Substitute`, joining those of a phrase into one."""

    def __init__(self, pronunciations: Sequence[Pronunciation]) -> None:
        self._index = _build_index(tuple(pronunciations))
        self.held: list[Token] = []
        """Tokens that may be the start of a phrase."""

    def add(self, token: Token) -> list[Token]:
        if not self._index.entries:
            return [token]
        self.held.append(token)
        done: list[Token] = []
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
        key = _key(tokens)
        entry = self._index.entries.get(key)
        if not entry and key[-1].endswith("'s"):
            entry = self._index.entries.get((*key[:-1], key[-1][:-2]))
            entry = entry and entry.possessive()
        if not entry or not last.trail.startswith(entry.own_mark):
            return None
        core = " ".join(token.core for token in tokens)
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
                if entry := self._index.entries.get((core[start:end].casefold(),)):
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
def _build_index(pronunciations: tuple[Pronunciation, ...]) -> _Index:
    entries: dict[_Key, Substitute] = {}
    openings: set[_Key] = set()
    for pronunciation in pronunciations:
        written = " ".join(mask_controls(pronunciation.written).split())
        found = Scanner(markdown=False).scan(written, final=True)
        tokens = [token for token in found if isinstance(token, Token) and token.core]
        if not tokens:
            continue
        phrase = " ".join(token.core for token in tokens)
        if len(tokens) > _MOST_WORDS:
            problem = f"the pronunciation of {phrase[:40]!r} has more than {_MOST_WORDS} words"
            raise TurnError(Reason.OVER_LIMIT, problem)
        if ipa := clean_ipa(pronunciation.ipa):
            substitute = Substitute(phrase, ipa, is_spoken_form=True)
        else:
            substitute = Substitute.respelling(pronunciation.spoken)
        entries[_key(tokens)] = replace(substitute, own_mark=tokens[-1].trail)
        openings.update(_opening(tokens[:count]) for count in range(1, len(tokens)))
    return _Index(entries, frozenset(openings))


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
