"""The playback model: first sound, jitter and gaps, from the arrival times of a turn's audio.

Times are seconds from the moment at which the turn was due to be sent.
"""

import sys
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

BUFFER_S = 0.04
"""The listener starts this long after the first audio, and again after each silence."""
TEXT_GRACE_S = 0.25
"""How long a server has to voice text that came late, before the silence is its own."""
ENOUGH_AUDIO_S = 0.5
_QUIET_SHARE_OF_PEAK = 0.0316
_QUIET_LEVEL = 33
"""-60 dBFS."""


class ClientOutcome(StrEnum):
    SPOKEN = "spoken"
    REFUSED = "refused"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class ReceivedChunk:
    arrived: float
    seconds: float
    text_at: float | None = None
    """When its text was sent, if it opens a segment whose text came after the first clause."""

    @property
    def excused_until(self) -> float:
        return 0.0 if self.text_at is None else self.text_at + TEXT_GRACE_S


@dataclass(frozen=True, slots=True)
class Timeline:
    outcome: ClientOutcome
    chunks: Sequence[ReceivedChunk]
    ended: float
    speakable_at: float = 0.0
    """When the first clause had been sent whole. Every wait for audio counts from here."""
    leading_silence_s: float = 0.0
    error: str = ""


@dataclass(frozen=True, slots=True)
class Heard:
    first_byte_s: float
    first_sound_s: float
    enough_audio_s: float
    """Until 500 ms of audio had arrived, or all of a shorter turn."""
    jitter_s: float
    """The smallest buffer that would have played the turn with no gap."""
    gaps_s: Sequence[float]
    text_silences_s: Sequence[float]
    audio_s: float


def listen(timeline: Timeline) -> Heard:
    """Simulates playback of a turn, which must have at least one chunk."""
    chunks = timeline.chunks
    start = _gapless_start(chunks)
    gaps, text_silences = _silences(chunks)
    return Heard(
        first_byte_s=_latency(timeline, chunks[0].arrived),
        first_sound_s=_latency(timeline, start + timeline.leading_silence_s),
        enough_audio_s=_latency(timeline, _arrival_of(ENOUGH_AUDIO_S, chunks)),
        jitter_s=start - chunks[0].arrived,
        gaps_s=gaps,
        text_silences_s=text_silences,
        audio_s=sum(chunk.seconds for chunk in chunks),
    )


def _latency(timeline: Timeline, moment: float) -> float:
    """The time since the first clause was sent whole, or zero for an earlier moment."""
    return max(0.0, moment - timeline.speakable_at)


def leading_silence(pcm: bytes, sample_rate: int) -> float:
    """Seconds until 16-bit audio first comes within 30 dB of its peak, whatever its gain."""
    samples = array("h", pcm[: len(pcm) // 2 * 2])
    if sys.byteorder == "big":
        samples.byteswap()
    # Every seventh sample finds the peak well enough, and keeps the event loop free.
    peak = max(map(abs, samples[::7]), default=0)
    quiet = max(_QUIET_LEVEL, peak * _QUIET_SHARE_OF_PEAK)
    loud = (index for index, sample in enumerate(samples) if abs(sample) > quiet)
    return next(loud, len(samples)) / sample_rate


def _gapless_start(chunks: Sequence[ReceivedChunk]) -> float:
    """The earliest start from which playback never waits, up to the first wait for text."""
    start, position = chunks[0].arrived, 0.0
    for chunk in chunks:
        if chunk.arrived > start + position:
            if chunk.excused_until > start + position:
                break
            start = chunk.arrived - position
        position += chunk.seconds
    return start


def _silences(chunks: Sequence[ReceivedChunk]) -> tuple[list[float], list[float]]:
    """The length of each underrun: those that the server caused, and those that late text did."""
    gaps, text_silences = [], []
    underrun_at = chunks[0].arrived + BUFFER_S
    for chunk in chunks:
        if chunk.arrived > underrun_at:
            due = max(underrun_at, chunk.excused_until)
            if due > underrun_at:
                text_silences.append(min(due, chunk.arrived) - underrun_at)
            if chunk.arrived > due:
                gaps.append(chunk.arrived - due)
            underrun_at = chunk.arrived + BUFFER_S
        underrun_at += chunk.seconds
    return gaps, text_silences


def _arrival_of(seconds: float, chunks: Sequence[ReceivedChunk]) -> float:
    for chunk in chunks:
        seconds -= chunk.seconds
        if seconds <= 0:
            break
    return chunk.arrived
