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


class Tokenizer(Protocol):
    takes_ipa: bool

    def tokenize(self, spoken_words: Sequence[SpokenWord]) -> Tokens: ...
