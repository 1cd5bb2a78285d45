"""The recorder of one turn in flight: paces its text and timestamps its audio, on any protocol."""

import asyncio
from collections.abc import AsyncIterator
from time import perf_counter as now

from tts_service.tools.bench.plans import PlannedTurn
from tts_service.tools.bench.timeline import ClientOutcome, ReceivedChunk, Timeline, leading_silence

PLAYER_READ_AHEAD_S = 10.0
_OPENING_S = 2
"""How much audio is kept, to find the leading silence in."""


class Recording:
    def __init__(self, turn: PlannedTurn, due: float) -> None:
        self.turn = turn
        self.due = due
        self.sample_rate = 0
        self.chunks: list[ReceivedChunk] = []
        self._speakable_at = turn.speakable_at(0)
        self._text_at: float | None = None
        self._opening = b""
        self._underrun_at = due

    async def text(self) -> AsyncIterator[tuple[str, bool]]:
        """Each token when it is due, and whether it is the last."""
        tokens = self.turn.tokens
        for index, token in enumerate(tokens):
            await sleep_until(self.due + self.turn.token_due(index))
            yield token, index == len(tokens) - 1

    def segment(self, text_start: int) -> None:
        """Notes that the audio which follows speaks the text from this offset."""
        text_at = self.turn.speakable_at(text_start)
        self._text_at = text_at if text_at > self._speakable_at else None

    async def audio(self, pcm: bytes) -> None:
        if not pcm:
            return
        arrived, bytes_per_s = now(), 2 * self.sample_rate
        self.chunks.append(ReceivedChunk(arrived - self.due, len(pcm) / bytes_per_s, self._text_at))
        self._text_at = None
        self._opening += pcm[: _OPENING_S * bytes_per_s - len(self._opening)]
        if self.turn.listen_s is not None:
            self._underrun_at = max(self._underrun_at, arrived) + len(pcm) / bytes_per_s
            await sleep_until(self._underrun_at - PLAYER_READ_AHEAD_S)

    def hang_up(self) -> None:
        """Adds an empty chunk, so that a gap still open when the client hangs up is counted."""
        if self.chunks:
            self.chunks.append(ReceivedChunk(now() - self.due, 0.0))

    def end(self, outcome: ClientOutcome, error: str = "") -> Timeline:
        ended = now() - self.due
        silence = leading_silence(self._opening, self.sample_rate) if self.chunks else 0.0
        return Timeline(outcome, self.chunks, ended, self._speakable_at, silence, error)


async def sleep_until(moment: float) -> None:
    if (wait := moment - now()) > 0:
        await asyncio.sleep(wait)
