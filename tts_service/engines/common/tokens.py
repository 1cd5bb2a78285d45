"""What a VITS voice needs from its checkpoint's own way of reading text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tts_service.engines.common.arrays import Integers
from tts_service.text.types import SpokenWord


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: Integers
    """Empty if there is nothing to say."""
    spans: Sequence[tuple[int, int]]
    """Where each spoken word lies in the ids."""
    word_starts: Sequence[int]
    """Where a run of ids that is too long to encode at once can be cut."""
    symbols: str = ""
    """The IPA or letters that the ids spell."""
    symbol_spans: Sequence[tuple[int, int]] = ()
    """Where each spoken word lies in the symbols."""
    places: Sequence[int] = ()
    """The id at which each symbol starts to sound, and at which the last one ends."""


class Tokenizer(Protocol):
    takes_ipa: bool
    reads_phonemes: bool

    def has_phonemes_of(self, ipa: str) -> bool: ...

    def tokenize(self, spoken_words: Sequence[SpokenWord]) -> Tokens: ...
