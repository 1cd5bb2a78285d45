"""The English normalizer.

To add a rule, write it in its family's module and give it a place in `table`.
"""

from collections.abc import Sequence

from tts_service.text.normalize.en.say_as import read_as
from tts_service.text.normalize.en.sentences import BOUNDARY_RULES
from tts_service.text.normalize.en.table import RULES
from tts_service.text.normalize.engine import RuleEngine
from tts_service.text.normalize.protocol import SpokenForm
from tts_service.text.tokens import Token


class EnglishNormalizer:
    """The `Normalizer` for English. The tag's region sets the order of day and month."""

    boundary_rules = BOUNDARY_RULES

    def __init__(self, language: str) -> None:
        self._engine = RuleEngine(RULES, language)

    def normalize(self, tokens: Sequence[Token]) -> list[SpokenForm]:
        return self._engine.normalize(tokens)

    def say_as(self, text: str, interpret_as: str, format: str) -> str | None:
        return read_as(text, interpret_as, format, self._engine)
