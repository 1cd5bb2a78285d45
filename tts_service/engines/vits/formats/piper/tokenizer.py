"""Turns spoken words into the ids that a Piper voice was trained on."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from tts_service.engines.common.phonemes.alignment import BETWEEN_WORDS
from tts_service.engines.common.phonemes.ipa import normalize_ipa, unknown_phoneme
from tts_service.engines.common.phonemes.transcribers import (
    EspeakTranscriber,
    LetterTranscriber,
    Transcriber,
)
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.formats.piper.config import BLANK, END, START, PiperConfig
from tts_service.errors import Reason, TurnError
from tts_service.text.types import SpokenWord


class PiperTokenizer:
    def __init__(self, config: PiperConfig) -> None:
        self._ids = dict(config.phoneme_ids)
        # Taken out of the map, so that no text can spell them.
        self._start, self._end, self._blank = map(self._ids.pop, (START, END, BLANK))
        self._substitutes = config.phoneme_map
        self._transcriber: Transcriber = (
            EspeakTranscriber(config.espeak_voice, lambda ipa: not self._lacking(ipa))
            if config.espeak_voice
            else LetterTranscriber()
        )
        self.takes_ipa = self.reads_phonemes = self._transcriber.takes_ipa
        clusters = sorted(config.vowel_clusters, key=len, reverse=True)
        self._phoneme = re.compile("|".join([*map(re.escape, clusters), "."]), re.DOTALL)
        self._usual_ids = {phoneme: self._ids_of(phoneme) for phoneme in self._ids}

    def tokenize(self, spoken_words: Sequence[SpokenWord]) -> Tokens:
        for spoken_word in spoken_words:
            self._check_ipa(spoken_word.ipa)
        transcript = self._transcriber.transcribe(spoken_words)
        ids = [*self._start, *self._blank]
        # Where the ids of each symbol start. A cluster's all count as its first symbol's.
        sizes = [len(ids)]
        has_sound = False
        for phoneme in self._phoneme.findall(transcript.symbols):
            phoneme_ids = self._usual_ids.get(phoneme) or self._ids_of(phoneme)
            ids += phoneme_ids
            sizes += [len(phoneme_ids)] + [0] * (len(phoneme) - 1)
            has_sound |= bool(phoneme_ids) and phoneme not in BETWEEN_WORDS
        places = list(accumulate(sizes))
        return Tokens(
            ids=np.array([*ids, *self._end] if has_sound else [], np.int64),
            spans=[(places[start], places[end]) for start, end in transcript.spans],
            word_starts=[places[space.end()] for space in re.finditer(" ", transcript.symbols)],
            symbols=transcript.symbols,
            symbol_spans=transcript.spans,
            # A sound starts in the blank before its own id.
            places=[place - len(self._blank) for place in places],
        )

    def has_phonemes_of(self, ipa: str) -> bool:
        return not self._lacking(normalize_ipa(ipa))

    def _ids_of(self, phoneme: str) -> list[int]:
        """Nothing, for a phoneme that the voice lacks. Most that read letters lack capitals."""
        return [
            token
            for symbol in self._substitutes.get(phoneme, [phoneme])
            if (known := self._ids.get(symbol) or self._ids.get(symbol.lower()))
            for token in (*known, *self._blank)
        ]

    def _check_ipa(self, ipa: str) -> None:
        if ipa and not self.takes_ipa:
            raise TurnError(Reason.UNSUPPORTED_OPTION, "This voice reads letters, not IPA.")
        if phoneme := self._lacking(normalize_ipa(ipa)):
            raise unknown_phoneme(ipa, phoneme)

    def _lacking(self, ipa: str) -> str:
        """The first phoneme that the voice lacks, or ""."""
        phonemes = self._phoneme.findall(ipa)
        return next((p for p in phonemes if p not in self._ids and p not in self._substitutes), "")


def sample_input(config: PiperConfig) -> SynthesisInput:
    """A few seconds of speech in any voice: espeak reads figures in the voice's own language."""
    if config.espeak_voice:
        words = ["1", "4", "8", "45", "378"]
    else:
        letters = "".join(s for s in config.phoneme_ids if s.isalpha() and not s.isupper())
        words = [(letters * 40)[start:40:7] for start in range(7)]
    *first, last = words
    return SynthesisInput((*map(SpokenWord, first), SpokenWord(last, ".")))
