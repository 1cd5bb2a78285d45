"""Finds the words of a clause that espeak may say wrongly, and gives each its phonemes."""

import re
from collections.abc import Sequence
from itertools import accumulate

from tts_service.text.normalize.en import heteronyms, interjections, names
from tts_service.text.normalize.en.accents import hint_for
from tts_service.text.tokens import Substitute, Token, intonation_mark, possessive_ipa
from tts_service.text.types import IpaHint

_WORD = re.compile(rf"\w+(?:['.,]\w+)*|[{heteronyms.MARKS}]")


def split_words(text: str) -> list[str]:
    """The words and punctuation marks of a text. A hyphen separates words."""
    return _WORD.findall(text.replace("’", "'"))


def find_hints(tokens: Sequence[Token], spoken: Sequence[str]) -> list[IpaHint | None]:
    """A hint, or None, for each token. A client's own reading of a token is left alone."""
    marks = (intonation_mark(token.trail, ends_sentence=token is tokens[-1]) for token in tokens)
    groups = [split_words(token.core + mark) for token, mark in zip(tokens, marks, strict=True)]
    words = [word for group in groups for word in group]
    edges = list(accumulate(map(len, groups), initial=0))
    return [
        _role_hint(token.substitute)
        if token.substitute
        else _token_hint(text, words, range(start, end))
        for token, text, start, end in zip(tokens, spoken, edges, edges[1:], strict=False)
    ]


def _role_hint(substitute: Substitute) -> IpaHint | None:
    sound = heteronyms.in_role(substitute.text.lower(), substitute.role)
    return hint_for(substitute.text, sound) if sound else None


def _token_hint(spoken: str, words: Sequence[str], places: range) -> IpaHint | None:
    if sound := interjections.sound_of(spoken):
        return hint_for(spoken, sound)
    for at in places:
        # A word that was spelled or expanded is no longer there to be said.
        if (sound := _sound_of(words, at)) and words[at].lower() in split_words(spoken.lower()):
            return hint_for(words[at], sound)
    return None


def _sound_of(words: Sequence[str], at: int) -> str:
    word = words[at]
    if word.lower() in heteronyms.SOUNDS:
        return heteronyms.choose(words, at)
    stem = word[:-2] if word.lower().endswith("'s") else word
    before, after = words[at - 1] if at else "", words[at + 1] if at + 1 < len(words) else ""
    sound = names.sound_of(stem, before, after)
    return sound if stem == word else "|".join(map(possessive_ipa, sound.split("|")))
