"""The jitter buffer: PCM goes in as it arrives, and comes out as the sound device asks.

Playback starts, and restarts after an underrun, once enough audio is prebuffered. That is 40 ms at
first, so on a good network the first chunk plays at once. Each gap adds 40 ms, up to 120. A gap at
that size means that audio comes slower than it is played, which no prebuffer cures: from then on a
segment starts only when all of it is here, so that silences fall between sentences. Every ten
seconds without a gap undo one step.

There is no clock and no I/O here. Time passes only by `pull`.
"""

import math
from array import array
from collections import deque

PREBUFFERS_MS = (40, 80, 120)
RECOVERY_MS = 10_000
FADE_MS = 20
CAPACITY_MS = 30_000
# The server's encoder may keep this much of a segment until the next one.
HELD_BACK_MS = 100
SAMPLE_BYTES = 2


class PrebufferPolicy:
    """How much audio to gather before playing. It describes the network, so it outlives a turn."""

    def __init__(self) -> None:
        self._level = 0
        self._clean_ms = 0.0

    @property
    def size_ms(self) -> int:
        return PREBUFFERS_MS[min(self._level, len(PREBUFFERS_MS) - 1)]

    @property
    def whole_segments(self) -> bool:
        return self._level == len(PREBUFFERS_MS)

    def gap(self) -> None:
        self._level = min(self._level + 1, len(PREBUFFERS_MS))
        self._clean_ms = 0

    def played(self, ms: float) -> None:
        self._clean_ms += ms
        if self._clean_ms >= RECOVERY_MS:
            self._level = max(self._level - 1, 0)
            self._clean_ms = 0


class JitterBuffer:
    """The received and unplayed audio of one turn."""

    def __init__(
        self, sample_rate_hz: int, prebuffer: PrebufferPolicy, max_lead_ms: int = 0
    ) -> None:
        self.gaps = 0
        self.gap_ms = 0.0
        self.text_ended = False
        """Whether all text is sent. Until then, silence between segments is not a gap."""
        self._rate = sample_rate_hz
        self._prebuffer = prebuffer
        # Never wait for more audio than the server, or this buffer, will get ahead.
        self._plenty_ms = min(max_lead_ms / 2 or CAPACITY_MS, CAPACITY_MS)
        self._pcm = bytearray()
        self._played_bytes = 0
        self._segment_ends_ms: deque[float] = deque()
        self._finished = False
        self._flowing = False
        self._silence_ms: float | None = None

    @property
    def played_ms(self) -> int:
        return round(self._ms(self._played_bytes))

    @property
    def full(self) -> bool:
        return self._ms(len(self._pcm)) >= CAPACITY_MS

    @property
    def done(self) -> bool:
        return self._finished and not self._pcm

    def announce(self, segment_end_ms: int) -> None:
        """Zero: the end is not known yet, and the next call gives it."""
        if self._segment_ends_ms and self._segment_ends_ms[-1] == math.inf:
            self._segment_ends_ms.pop()
        self._segment_ends_ms.append(segment_end_ms or math.inf)

    def push(self, pcm: bytes) -> None:
        if not self._finished:
            self._pcm += pcm

    def finish(self) -> None:
        self._finished = True

    def fade_out(self) -> None:
        """Drops all but a short ramp to silence, since stopping dead would click."""
        samples = array("h", self._pcm[: self._bytes(FADE_MS)] if self._flowing else b"")
        for i, sample in enumerate(samples):
            samples[i] = sample * (len(samples) - 1 - i) // len(samples)
        self._pcm = bytearray(samples)
        self._finished = True

    def pull(self, frames: int) -> bytes:
        """Returns exactly this many frames, padded with silence."""
        wanted = frames * SAMPLE_BYTES
        pcm = bytes(self._pcm[: min(wanted, self._playable())])
        if pcm:
            self._advance(len(pcm))
        if len(pcm) < wanted:
            self._underrun(self._ms(wanted - len(pcm)))
        return pcm.ljust(wanted, b"\0")

    def _playable(self) -> int:
        """How many bytes may go to the device now."""
        buffered_ms = self._ms(len(self._pcm))
        if self._finished or buffered_ms >= self._plenty_ms:
            return len(self._pcm)
        received_ms = self._ms(self._played_bytes) + buffered_ms
        whole = [end for end in self._segment_ends_ms if end <= received_ms + HELD_BACK_MS]
        if self._prebuffer.whole_segments and len(whole) < len(self._segment_ends_ms):
            return max(self._bytes(max(whole, default=0)) - self._played_bytes, 0)
        if self._flowing or whole or buffered_ms >= self._prebuffer.size_ms:
            return len(self._pcm)
        return 0

    def _advance(self, size: int) -> None:
        # A gap is counted at its end, so that the wait for `finished` is never one.
        if self._silence_ms is not None:
            self.gaps += 1
            self.gap_ms += self._silence_ms
            self._silence_ms = None
        self._flowing = True
        del self._pcm[:size]
        self._played_bytes += size
        self._prebuffer.played(self._ms(size))
        while self._segment_ends_ms and self._segment_ends_ms[0] <= self.played_ms:
            self._segment_ends_ms.popleft()

    def _underrun(self, ms: float) -> None:
        if self._flowing and not self._finished:
            self._flowing = False
            owed = any(end > self.played_ms + HELD_BACK_MS for end in self._segment_ends_ms)
            if owed or self.text_ended:
                self._silence_ms = 0
            if owed:
                self._prebuffer.gap()
        if self._silence_ms is not None:
            self._silence_ms += ms

    def _ms(self, size: int) -> float:
        return size * 1000 / (self._rate * SAMPLE_BYTES)

    def _bytes(self, ms: float) -> int:
        return round(ms * self._rate / 1000) * SAMPLE_BYTES
