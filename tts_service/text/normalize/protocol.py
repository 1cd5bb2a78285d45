"""`Normalizer`: everything that the front end needs to know about one language."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tts_service.text.segment.boundaries import BoundaryRules
from tts_service.text.tokens import Token
from tts_service.text.types import IpaHint


@dataclass(frozen=True, slots=True)
class SpokenForm:
    """The words for one token: "twenty five dollars" for "$25"."""

    text: str
    """Without the token's own punctuation, and empty if the token is silent.

    It may have commas of its own, such as the one after each group of a phone number.
    """
    owns_period: bool = False
    """Whether the period after the token is part of an abbreviation, as in "Dr. Chen"."""
    is_as_written: bool = False
    """Whether the voice is left to read the token, and so needs the period in "3. Oktober"."""
    hint: IpaHint | None = None


class Normalizer(Protocol):
    """One language's normalizer. The registry makes one for each turn, from its language tag."""

    @property
    def boundary_rules(self) -> BoundaryRules:
        """Where the language's sentences and clauses end."""

    def normalize(self, tokens: Sequence[Token]) -> list[SpokenForm]:
        """One spoken form for each token.

        The tokens are one clause, after up to ten tokens of context from the same sentence. What
        follows the clause may not have been written yet.
        """

    def say_as(self, text: str, interpret_as: str, format: str) -> str | None:
        """The words for an SSML `say-as` element, or None to read it as ordinary text.

        Digits that are left in them come back to `normalize`, as the token's substitute.
        """
