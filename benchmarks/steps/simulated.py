"""Turns in the simulation, with costs worked out from a GPU's published speed."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

from benchmarks.steps.trial import Policy, Spoken, Trial
from tts_service.errors import Reason
from tts_service.tools.simulation import Call, FakeStepVoice, Simulation

_REST_S = 300.0
"""Between rounds, so that each finds the GPU idle."""


@dataclass(frozen=True, slots=True)
class Gpu:
    name: str
    sentence_s: float
    cost_s: float
    """Of that sentence alone."""
    steps: int
    """At which that was measured. Decoding is taken to cost one pass more."""
    fixed_share: float
    """The part of that which a batch pays only once."""
    target_s: float
    sentences_s: tuple[float, float]
    """The shortest and the longest that it is offered."""

    def voice(self) -> FakeStepVoice:
        pass_s = self.cost_s / (self.steps + 1)
        fixed_s = self.fixed_share * pass_s
        return FakeStepVoice(self.name, fixed_s, (pass_s - fixed_s) / self.sentence_s)


@dataclass(frozen=True, slots=True)
class Load:
    """Rounds of `turns` turns, which arrive at random moments within `span_s`."""

    name: str
    turns: int
    span_s: float
    rounds: int


def play(gpu: Gpu, load: Load, policy: Policy, random: Random) -> Sequence[Call]:
    voice = gpu.voice()
    calls = [
        Call(
            voice,
            at=round_ * (load.span_s + _REST_S) + random.uniform(0, load.span_s),
            sentences=[random.uniform(*gpu.sentences_s) for _ in range(random.randint(1, 4))],
        )
        for round_ in range(load.rounds)
        for _ in range(load.turns)
    ]
    Simulation(policy.config(gpu.target_s), voice).run(calls)
    return calls


def trial_of(gpu: Gpu, calls: Sequence[Call]) -> Trial:
    finished = [call for call in calls if call.outcome == "finished"]
    return Trial(
        gpu.target_s,
        turns=len(calls),
        refused=sum(call.outcome == Reason.OVERLOADED for call in calls),
        spoken=[Spoken(c.first_audio_s, c.ended_at - c.at, bool(c.gaps)) for c in finished],
        mean_steps=fmean(segment.steps for call in finished for segment in call.segments),
    )
