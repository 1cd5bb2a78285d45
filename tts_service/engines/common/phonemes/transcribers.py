"""The ways in which a voice reads spoken words: as espeak's phonemes, or letter by letter."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from piper.tashkeel import TashkeelDiacritizer

from tts_service.engines.common.phonemes import espeak
from tts_service.engines.common.phonemes.alignment import Span, locate_words
from tts_service.engines.common.phonemes.hints import apply_hint, in_accent
from tts_service.engines.common.phonemes.ipa import STRESSES, VOWELS, normalize_ipa
from tts_service.engines.common.phonemes.letter_a import spell_letter_a
from tts_service.engines.common.phonemes.respellings import respell
from tts_service.text.language import primary_subtag
from tts_service.text.romanize import romanize
from tts_service.text.types import SpokenWord


@dataclass(frozen=True, slots=True)
class Transcript:
    symbols: str
    spans: Sequence[Span]
    """Where each spoken word lies in the symbols. One that makes no sound has an empty span."""


class Transcriber(Protocol):
    takes_ipa: bool

    def transcribe(self, spoken_words: Sequence[SpokenWord]) -> Transcript: ...


class LetterTranscriber:
    takes_ipa = False

    def transcribe(self, spoken_words: Sequence[SpokenWord]) -> Transcript:
        words = [unicodedata.normalize("NFD", s.spoken + s.punctuation) for s in spoken_words]
        text = " ".join(words)
        return Transcript(text, locate_words(text, words))


class EspeakTranscriber:
    takes_ipa = True

    def __init__(self, voice: str, can_say: Callable[[str], bool] = bool) -> None:
        """`can_say` tells whether the model has every phoneme of a hint."""
        self._voice = voice
        self._can_say = can_say
        self._language = primary_subtag(voice)
        # Arabic is written without its short vowels, and espeak cannot guess them.
        self._add_vowels = TashkeelDiacritizer() if voice == "ar" else None

    def transcribe(self, spoken_words: Sequence[SpokenWord]) -> Transcript:
        spoken = [spoken_word.spoken for spoken_word in spoken_words]
        given = [normalize_ipa(spoken_word.ipa) for spoken_word in spoken_words]
        if self._language == "en":
            # espeak would say "Chinese letter" for each character that it does not know.
            spoken = [romanize(words) for words in spell_letter_a(spoken_words)]
            # Dictionaries write the English "r" with the symbol for a trill.
            given = [ipa.replace("r", "ɹ") for ipa in given]
        spoken = [respell(word, self._language) for word in spoken]
        words = [
            (_stand_in(ipa) if ipa else word) + spoken_word.punctuation
            for word, ipa, spoken_word in zip(spoken, given, spoken_words, strict=True)
        ]
        text = " ".join(words)
        if self._add_vowels:
            text = self._add_vowels(text)
        sentence, *apart = espeak.phonemize(self._voice, [text, *words])
        spans = locate_words(sentence, [word.strip() for word in apart])
        replacements = [
            ipa or self._hinted(spoken_word, sentence[start:end])
            for spoken_word, ipa, (start, end) in zip(spoken_words, given, spans, strict=True)
        ]
        return _splice(Transcript(sentence, spans), replacements)

    def _hinted(self, spoken_word: SpokenWord, phonemes: str) -> str:
        """The word's phonemes once its hint is applied, or "" if the voice has no use for one."""
        hint = spoken_word.hint
        wanted = in_accent(hint, self._voice) if hint and self._language == "en" else ""
        if not (hint and wanted and self._can_say(wanted)):
            return ""
        parts = re.split(rf"(?i)\b({re.escape(hint.word)})\b", spoken_word.spoken, maxsplit=1)
        if len(parts) == 1:
            return ""
        start, end = 0, len(phonemes)
        if parts[0] or parts[2]:
            apart = espeak.phonemize(self._voice, [part.strip("- ") for part in parts])
            spans = locate_words(phonemes, [part.strip() for part in apart if part])
            start, end = spans[1 if apart[0] else 0]
        return phonemes[:start] + apply_hint(phonemes[start:end], wanted) + phonemes[end:]


def _stand_in(ipa: str) -> str:
    """A word to hold the place of given phonemes, so that "a", "the" and "to" before it agree."""
    return "apple" if ipa.lstrip(STRESSES)[:1] in VOWELS else "table"


def _splice(transcript: Transcript, replacements: Sequence[str]) -> Transcript:
    symbols, spans, copied = "", [], 0
    for (start, end), replacement in zip(transcript.spans, replacements, strict=True):
        symbols += transcript.symbols[copied:start]
        word = replacement or transcript.symbols[start:end]
        spans.append((len(symbols), len(symbols) + len(word)))
        symbols, copied = symbols + word, end
    return Transcript(symbols + transcript.symbols[copied:], spans)
