"""Cuts a segment into the parts that the model reads, each of at most `MAX_TOKENS`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tts_service.engines.common.halves import halves
from tts_service.engines.pocket.upstream import (
    MAX_TOKEN_PER_CHUNK,
    Config,
    prepare_text_prompt,
    split_into_best_sentences,
)

MAX_TOKENS: int = MAX_TOKEN_PER_CHUNK
"""Given more, the model skips words."""


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    tokens: tuple[int, ...]
    frames_after_end: int
    """How many frames are made from the one at which the model signals its end."""


class Reader:
    def __init__(self, config: Config, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._frames_after_end: int | None = config.model_recommended_frames_after_eos
        self._replacements = str.maketrans(config.replace_characters)
        self._rules = (
            config.pad_with_spaces_for_short_inputs,
            config.remove_semicolons,
            config.append_terminal_punctuation,
            config.capitalize_first_letter,
            config.replace_characters,
        )

    def parts(self, text: str) -> tuple[Part, ...]:
        """The makers' own, except that theirs can be too long if they find no mark to cut at."""
        if not self._has_speech(text):
            return ()
        cut = split_into_best_sentences(self._tokenizer, text, MAX_TOKENS, *self._rules)
        return tuple(part for each in cut for part in self._fitted(each))

    def _fitted(self, text: str) -> Iterator[Part]:
        if not self._has_speech(text):
            return
        prompt, guess = prepare_text_prompt(text, *self._rules)
        tokens = tuple(self._tokenizer.encode(prompt))
        if len(tokens) > MAX_TOKENS and len(text) > 1:
            for half in halves(text):
                yield from self._fitted(half)
        else:
            after = guess + 2 if self._frames_after_end is None else self._frames_after_end
            yield Part(text, tokens, after)

    def _has_speech(self, text: str) -> bool:
        return any(map(str.isalnum, text.translate(self._replacements)))
