"""Turns spoken words into the ids that Kokoro was trained on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from tts_service.engines.common.phonemes.alignment import BETWEEN_WORDS
from tts_service.engines.common.phonemes.ipa import normalize_ipa, unknown_phoneme
from tts_service.engines.common.phonemes.transcribers import EspeakTranscriber
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.kokoro.languages import Language
from tts_service.text.types import SpokenWord

PAD = "$"


class KokoroTokenizer:
    takes_ipa = True
    reads_phonemes = True

    def __init__(self, vocabulary: Mapping[str, int], language: Language) -> None:
        self._ids = {symbol: number for symbol, number in vocabulary.items() if symbol != PAD}
        self._transcriber = EspeakTranscriber(
            language.espeak_voice, lambda ipa: not self._lacking(ipa)
        )
        self._respellings = list(language.respellings.values())
        patterns = (f"({pattern})" for pattern in language.respellings)
        self._phoneme = re.compile("|".join([*patterns, "."]), re.DOTALL)

    def tokenize(self, spoken_words: Sequence[SpokenWord]) -> Tokens:
        for spoken_word in spoken_words:
            if phoneme := self._lacking(normalize_ipa(spoken_word.ipa)):
                raise unknown_phoneme(spoken_word.ipa, phoneme)
        transcript = self._transcriber.transcribe(spoken_words)
        spelled, sizes = "", [0]
        for phoneme, symbols in self._respell(transcript.symbols):
            known = "".join(symbol for symbol in symbols if symbol in self._ids)
            spelled += known
            sizes += [len(known)] + [0] * (len(phoneme) - 1)
        spelled = spelled.rstrip() if spelled.strip(BETWEEN_WORDS) else ""
        places = [min(place, len(spelled)) for place in accumulate(sizes)]
        return Tokens(
            ids=np.array([self._ids[symbol] for symbol in spelled], np.int64),
            spans=[(places[start], places[end]) for start, end in transcript.spans],
            word_starts=[space.end() for space in re.finditer(" ", spelled)],
            symbols=transcript.symbols,
            symbol_spans=transcript.spans,
            places=places,
        )

    def has_phonemes_of(self, ipa: str) -> bool:
        return not self._lacking(normalize_ipa(ipa))

    def _respell(self, ipa: str) -> Iterator[tuple[str, str]]:
        for match in self._phoneme.finditer(ipa):
            yield match[0], self._respellings[match.lastindex - 1] if match.lastindex else match[0]

    def _lacking(self, ipa: str) -> str:
        """The first phoneme that the voice lacks, or ""."""
        respelled = self._respell(ipa)
        return next((p for p, symbols in respelled if not set(symbols) <= self._ids.keys()), "")
