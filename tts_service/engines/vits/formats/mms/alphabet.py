"""Writes spoken words in the few dozen letters that an MMS voice knows."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

from tts_service.engines.common.extras import require_extra
from tts_service.engines.common.phonemes.transcribers import Transcript
from tts_service.engines.vits.formats.mms.config import TextConfig
from tts_service.errors import Reason, TurnError
from tts_service.text.normalize.number_speller import NumberSpeller
from tts_service.text.types import SpokenWord

_TWINS = str.maketrans("țţșş'’ʼ", "ţțşșʼ''")
"""Letters that are written two ways, of which a voice may know only the other."""


class AlphabetTranscriber:
    """As transformers' tokenizer, but it drops no number and no whole word."""

    takes_ipa = False

    def __init__(self, config: TextConfig) -> None:
        self._alphabet = frozenset(config.vocabulary)
        self._numbers = NumberSpeller(config.language)
        self._romanize = _romanizer() if config.is_romanized else None

    def transcribe(self, spoken_words: Sequence[SpokenWord]) -> Transcript:
        written = self._numbers.regroup([s.spoken + s.punctuation for s in spoken_words])
        symbols, spans = "", []
        for spoken_word, text in zip(spoken_words, written, strict=True):
            word = self._write(text)
            symbols += self._letters(" ") if symbols and word else ""
            said = word.removesuffix(spoken_word.punctuation).rstrip()
            spans.append((len(symbols), len(symbols) + len(said)))
            symbols += word
        return Transcript(symbols, spans)

    def _write(self, text: str) -> str:
        spelled = self._numbers.spell(text)
        if self._romanize:
            # uroman writes some number words as digits, which then need spelling themselves.
            spelled = self._romanize(self._numbers.spell(self._romanize(spelled)))
        words = []
        for word in spelled.split():
            letters = [self._letters(character) for character in word if character.isalnum()]
            is_whole = all if any(map(str.isnumeric, text)) else any
            if (letters and not is_whole(letters)) or any(map(str.isdecimal, word)):
                alphabet = "".join(sorted(filter(str.isalpha, self._alphabet)))
                raise TurnError(
                    Reason.BAD_FIELD,
                    f"This voice cannot say {text!r}: {word!r} is not in its letters, {alphabet}.",
                )
            words.append("".join(map(self._letters, word)))
        return self._letters(" ").join(filter(None, words))

    def _letters(self, character: str) -> str:
        """The nearest that the voice has, down to a letter without its accents, or nothing."""
        lower = character.lower()
        for form in (character, lower, lower.translate(_TWINS)):
            if form in self._alphabet:
                return form
        parts = unicodedata.normalize("NFD", character.casefold())
        return "".join(part for part in parts if part in self._alphabet)


@cache
def _romanizer() -> Callable[[str], str]:
    """Its tables take seconds to read, so all voices share one."""
    require_extra("uroman", "uroman")
    from uroman import Uroman

    romanize: Callable[[str], str] = Uroman().romanize_string
    return romanize
