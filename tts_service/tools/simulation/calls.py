"""Simulated calls: what each one sends, and what its listener hears."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from tts_service.audio.types import Encoding, Samples
from tts_service.pipeline.config import TurnConfig
from tts_service.telemetry.timings import CLIENT_BUFFER_S, SegmentTimings
from tts_service.text.types import TextFormat
from tts_service.tools.simulation.voices import RATE, SECONDS_PER_CHARACTER, FakeVoice

MEAN_TURN_S = 2.5 * 6
"""Of the turns of `poisson_calls`."""
LATE_TEXT_S = 0.2
"""Text that comes less than this long before it should be heard is the cause of its own gap."""
LONG_PAUSE_S = 30.0
"""After a pause this long, a listener may have to wait once for its speech to go on."""

_WORDS = ("go", "we", "the", "red", "boat", "home", "river", "green", "harbor", "travel", "morning")
_DEFAULTS = TurnConfig(
    variant="",
    language="en-US",
    encoding=Encoding.PCM_S16LE,
    sample_rate=RATE,
    speed=1.0,
    seed=None,
    variation=1.0,
    text_format=TextFormat.WRITTEN,
    steps=0,
    is_batch=False,
    max_lead_ms=0,
    ordering=None,
    idle_flush_ms=500,
    sentence_pause_ms=0,
    pronunciations=(),
    start_delay_ms=0,
    owner="",
)


def options(**changes: Any) -> TurnConfig:
    """The default config of a turn, with these fields changed."""
    return replace(_DEFAULTS, **changes)


def sentence(seconds: float, random: Random) -> str:
    """A sentence with no commas that a fake voice says in this long, or in 0.21 s at least."""
    words, left = [], max(round(seconds / SECONDS_PER_CHARACTER), 3)
    while left:
        # Each word is followed by one more character, and none is shorter than two letters.
        words.append(random.choice([w for w in _WORDS if left - len(w) > 3 or left - len(w) == 1]))
        left -= len(words[-1]) + 1
    return " ".join(words).capitalize() + "."


class Listener:
    """Plays what it is sent in real time, from a small buffer, and counts the gaps."""

    def __init__(self) -> None:
        self.heard: list[Samples] = []
        self.received_s = 0.0
        self.gaps = 0
        self.most_buffered_s = 0.0
        self.not_before = -math.inf
        self._plays_until = -math.inf
        self.on_time_s = LATE_TEXT_S
        self._paused_at = math.inf
        self._may_start_late = False

    def follow(self, earlier: "Listener") -> None:
        """Go on from the end of what `earlier` has been sent."""
        self._plays_until = earlier._plays_until

    def receive(self, samples: Samples, written_at: float, now: float) -> None:
        """`written_at`: when the caller sent the text that this audio could not begin without."""
        moment = min(now, self._paused_at)
        if moment > self._plays_until:
            was_on_time = written_at < self._plays_until - self.on_time_s
            self.gaps += was_on_time and not self._may_start_late
            self._may_start_late = False
            self._plays_until = max(moment + CLIENT_BUFFER_S, self.not_before)
        self.heard.append(samples)
        self.received_s += len(samples) / RATE
        self._plays_until += len(samples) / RATE
        self.most_buffered_s = max(self.most_buffered_s, self._plays_until - moment)

    def played_s(self, now: float) -> float:
        buffered_s = max(self._plays_until - min(now, self._paused_at), 0.0)
        return max(self.received_s - buffered_s, 0.0)

    def set_paused(self, paused: bool, now: float) -> None:
        self._plays_until += max(now - self._paused_at, 0.0)
        self._may_start_late |= now - self._paused_at > LONG_PAUSE_S
        self._paused_at = now if paused else math.inf


@dataclass(eq=False)
class Call:
    """One call's script, followed by what became of it. Delays count from `at`."""

    voice: FakeVoice
    at: float
    sentences: Sequence[str | float]
    """Text, or the seconds of speech for which to make up a sentence."""
    config: TurnConfig = _DEFAULTS
    text_delays: Sequence[float] = ()
    """When each sentence is sent. Those beyond the list follow the one before at once. A sentence
    with a wait after it is flushed."""
    word_delay: float = 0.0
    """If set, text is sent a word at a time, this far apart, and is never flushed."""
    pauses: Sequence[tuple[float, float]] = ()
    """When the listener pauses and resumes. It reports both."""
    cancel_after: float = math.inf
    stops_reading_after: float = math.inf
    """In seconds of audio."""
    follows: "Call | None" = None
    """The call before it under its ordering key, which its listener hears first."""
    on_time_s: float = LATE_TEXT_S

    text: str = field(default="", init=False)
    listener: Listener = field(default_factory=Listener, init=False)
    segments: list[SegmentTimings] = field(default_factory=list, init=False)
    outcome: str = field(default="", init=False)
    """"finished", "cancelled", "timed out", "failed" (the voice raised) or a `Reason`."""
    error: Exception | None = field(default=None, init=False)
    first_audio_at: float = field(default=math.inf, init=False)
    ended_at: float = field(default=math.inf, init=False)

    @property
    def first_audio_s(self) -> float:
        return self.first_audio_at - self.at

    @property
    def gaps(self) -> int:
        return self.listener.gaps


def poisson_calls(
    voice: FakeVoice, audio_per_second: float, duration: float, seed: int, paced_share: float = 0.0
) -> list[Call]:
    """Turns of one to four sentences of 2 to 10 s, some with text at a language model's pace."""
    random, calls, at = Random(seed), [], 0.0
    while (at := at + random.expovariate(audio_per_second / MEAN_TURN_S)) < duration:
        sentences = [random.uniform(2, 10) for _ in range(random.randint(1, 4))]
        delays = [0.0, *itertools.accumulate(seconds / 8 for seconds in sentences[1:])]
        is_paced = random.random() < paced_share
        calls.append(Call(voice, at, sentences, text_delays=delays if is_paced else ()))
    return calls
