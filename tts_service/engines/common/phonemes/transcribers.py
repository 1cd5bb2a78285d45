"""The ways in which a voice reads spoken words: as espeak's phonemes, or letter by letter."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from piper.tashkeel import TashkeelDiacritizer

from tts_service.engines.common.phonemes import espeak
from tts_service.engines.common.phonemes.alignment import Span, locate_words
from tts_service.engines.common.phonemes.ipa import STRESSES, VOWELS, normalize_ipa
from tts_service.engines.common.phonemes.letter_a import spell_letter_a
from tts_service.engines.common.phonemes.respellings import respell
from tts_service.text.language import primary_subtag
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

    def __init__(self, voice: str) -> None:
        self._voice = voice
        self._language = primary_subtag(voice)
        # Arabic is written without its short vowels, and espeak cannot guess them.
        self._add_vowels = TashkeelDiacritizer() if voice == "ar" else None

    def transcribe(self, spoken_words: Sequence[SpokenWord]) -> Transcript:
        spoken = [spoken_word.spoken for spoken_word in spoken_words]
        given = [normalize_ipa(spoken_word.ipa) for spoken_word in spoken_words]
        if self._language == "en":
            spoken = spell_letter_a(spoken_words)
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
        return _splice(Transcript(sentence, spans), given)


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
