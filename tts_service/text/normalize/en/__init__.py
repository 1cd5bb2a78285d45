"""The English normalizer.

To add a rule, write it in its family's module and give it a place in `table`.
"""

from collections.abc import Sequence
from dataclasses import replace

from tts_service.text.normalize.en.hints import find_hints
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
        forms = self._engine.normalize(tokens)
        hints = find_hints(tokens, [form.text for form in forms])
        return [
            replace(form, hint=hint) if hint else form
            for form, hint in zip(forms, hints, strict=True)
        ]

    def say_as(self, text: str, interpret_as: str, format: str) -> str | None:
        return read_as(text, interpret_as, format, self._engine)
