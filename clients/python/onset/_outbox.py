"""A turn's send buffer. It keeps all of the text, so that a retry can send it again."""

from enum import Enum, auto
from typing import Final, TypeAlias

from onset.v1 import tts_pb2 as pb

# The most text in one message, and how far a token iterator is read ahead of the connection.
BATCH_CHARS = 8192


class Flush(Enum):
    FLUSH = auto()


FLUSH: Final = Flush.FLUSH
"""Yield this among the tokens to have all text so far spoken, even half a sentence."""

Token: TypeAlias = str | Flush | None
"""An item of streamed text. None means no text, as in the deltas of chat APIs."""


class Outbox:
    def __init__(self, config: pb.SynthesisConfig) -> None:
        self.config = config
        self.text = ""
        self.ended = False
        self._flushes: list[int] = []
        self.rewind()

    def rewind(self) -> None:
        """Marks everything as unsent, for a new call."""
        self.playback: pb.Playback | None = None
        self._sent_config = self._sent_end = False
        self._sent_chars = self._sent_flushes = 0

    def add(self, token: Token) -> None:
        if isinstance(token, str):
            token.encode()  # A lone surrogate fails here, where the caller will hear of it.
            self.text += token
        elif token is FLUSH:
            self._flushes.append(len(self.text))
        elif token is not None:
            raise TypeError(f"a token is a str or onset.FLUSH, not {type(token).__name__}")

    @property
    def full(self) -> bool:
        return self._backlog >= BATCH_CHARS

    @property
    def waiting(self) -> bool:
        """Whether `take` has anything to give."""
        unsent_end = self.ended and not self._sent_end
        return not self._sent_config or self._backlog > 0 or unsent_end or self.playback is not None

    def take(self) -> pb.StreamSynthesizeRequest:
        """Returns the next request, as full as it can be: a message's cost is mostly fixed."""
        start = self._sent_chars
        stop = min(len(self.text), start + BATCH_CHARS)
        flush = (
            self._sent_flushes < len(self._flushes) and self._flushes[self._sent_flushes] <= stop
        )
        if flush:
            stop = self._flushes[self._sent_flushes]
            self._sent_flushes += 1
        self._sent_chars = stop
        request = pb.StreamSynthesizeRequest(
            config=None if self._sent_config else self.config,
            text=self.text[start:stop],
            flush=flush,
            end=self.ended and not self._sent_end and not self._backlog,
            playback=self.playback,
        )
        self._sent_config, self.playback = True, None
        self._sent_end |= request.end
        return request

    @property
    def _backlog(self) -> int:
        return len(self.text) - self._sent_chars + len(self._flushes) - self._sent_flushes
