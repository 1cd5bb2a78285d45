"""Turns spoken words into the ids that a checkpoint was trained on."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from tts_service.engines.common.phonemes.transcribers import EspeakTranscriber, Transcriber
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.formats.mms.alphabet import AlphabetTranscriber
from tts_service.engines.vits.formats.mms.config import TextConfig
from tts_service.errors import Reason, TurnError
from tts_service.text.types import SpokenWord

BLANK = 0


class MmsTokenizer:
    takes_ipa = False

    def __init__(self, config: TextConfig) -> None:
        self.reads_phonemes = config.reads_phonemes
        self._ids = config.vocabulary
        self._blank = [BLANK] if config.adds_blanks else []
        self._transcriber: Transcriber = (
            EspeakTranscriber("en-us", lambda ipa: set(ipa) <= self._ids.keys())
            if config.reads_phonemes
            else AlphabetTranscriber(config)
        )

    def tokenize(self, spoken_words: Sequence[SpokenWord]) -> Tokens:
        if any(spoken_word.ipa for spoken_word in spoken_words):
            raise TurnError(Reason.UNSUPPORTED_OPTION, "This voice takes no IPA.")
        transcript = self._transcriber.transcribe(spoken_words)
        symbols = transcript.symbols
        each = [[self._ids[s], *self._blank] if s in self._ids else [] for s in symbols]
        ids = self._blank + [token for tokens in each for token in tokens]
        places = list(accumulate(map(len, each), initial=len(self._blank)))
        return Tokens(
            ids=np.array(ids if any(map(str.isalpha, symbols)) else [], np.int64),
            spans=[(places[start], places[end]) for start, end in transcript.spans],
            word_starts=[places[at + 1] for at, symbol in enumerate(symbols) if symbol == " "],
            symbols=transcript.symbols,
            symbol_spans=transcript.spans,
            # A sound starts in the blank before its own id.
            places=[place - len(self._blank) for place in places],
        )

    def has_phonemes_of(self, ipa: str) -> bool:
        return False

    def sample_input(self) -> SynthesisInput:
        """A few seconds of numbers or, if the voice has no words for them, of its letters."""
        spoken_words = tuple(map(SpokenWord, ["1", "4", "8", "45", "378"]))
        try:
            self.tokenize(spoken_words)
        except TurnError:
            letters = "".join(filter(str.isalpha, self._ids))
            spoken_words = tuple(SpokenWord((letters * 40)[start:40:7]) for start in range(7))
        return SynthesisInput(spoken_words)
