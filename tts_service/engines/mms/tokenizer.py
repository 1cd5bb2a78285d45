"""Turns sayings into the ids that a checkpoint was trained on."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from tts_service.engines.mms.alphabet import AlphabetTranscriber
from tts_service.engines.mms.config import TextConfig
from tts_service.engines.phonemes.transcribers import EspeakTranscriber, Transcriber
from tts_service.engines.protocol import Script
from tts_service.engines.vits.tokens import Tokens
from tts_service.errors import Reason, TurnError
from tts_service.values import Saying

BLANK = 0


class MmsTokenizer:
    takes_ipa = False

    def __init__(self, config: TextConfig) -> None:
        self._ids = config.vocabulary
        self._blank = [BLANK] if config.adds_blanks else []
        self._transcriber: Transcriber = (
            EspeakTranscriber("en-us") if config.reads_phonemes else AlphabetTranscriber(config)
        )

    def tokenize(self, sayings: Sequence[Saying]) -> Tokens:
        if any(saying.ipa for saying in sayings):
            raise TurnError(Reason.UNSUPPORTED_OPTION, "This voice takes no IPA.")
        transcript = self._transcriber.transcribe(sayings)
        symbols = transcript.symbols
        each = [[self._ids[s], *self._blank] if s in self._ids else [] for s in symbols]
        ids = self._blank + [token for tokens in each for token in tokens]
        places = list(accumulate(map(len, each), initial=len(self._blank)))
        return Tokens(
            ids=np.array(ids if any(map(str.isalpha, symbols)) else [], np.int64),
            spans=[(places[start], places[end]) for start, end in transcript.spans],
            word_starts=[places[at + 1] for at, symbol in enumerate(symbols) if symbol == " "],
        )

    def sample_script(self) -> Script:
        """A few seconds of numbers or, if the voice has no words for them, of its letters."""
        sayings = tuple(map(Saying, ["1", "4", "8", "45", "378"]))
        try:
            self.tokenize(sayings)
        except TurnError:
            letters = "".join(filter(str.isalpha, self._ids))
            sayings = tuple(Saying((letters * 40)[start:40:7]) for start in range(7))
        return Script(sayings)
