"""Fixed steps, the length table and adaptive steps, compared on simulated GPUs."""

from benchmarks.harness import Harness
from benchmarks.results import Results
from benchmarks.steps import simulated
from benchmarks.steps.simulated import Gpu, Load
from benchmarks.steps.trial import HEADER, POLICIES, Policy

TARGET_S = 0.25
"""Leaves 32 steps the time for the longest sentence on an idle H100."""
_ALONE, _AMONG_8 = 0.090, 0.030
"""OmniVoice's makers' real-time factors at 32 steps on an H100, by the size of the batch."""
_FIXED_SHARE = (_ALONE - _AMONG_8) / (1 - 1 / 8) / _ALONE
H100 = Gpu("H100", 5.0, _ALONE * 5.0, 32, _FIXED_SHARE, TARGET_S, sentences_s=(2, 10))
GTX_1070 = Gpu("GTX 1070", 1.4, (1.5 + 3.0) / 2, 16, 0.5, 2.0, sentences_s=(1, 3))

LIGHT = Load("light: 16 a minute", 160, 600, rounds=1)
BURST = Load("burst: 40 in 10 s", 40, 10, rounds=10)
AT_ONCE = Load("burst: 8 at once", 8, 0, rounds=25)
SIMULATED = {
    H100: (LIGHT, BURST, AT_ONCE),
    GTX_1070: (Load("one at a time", 1, 0, rounds=100), Load("burst: 4 in 10 s", 4, 10, rounds=25)),
}

_METHOD = """\
A turn is on time if it is spoken with no gap, and its first sound comes within four times \
`--first-audio-ms`. That target is 250 ms, and 2,000 ms for the GTX 1070. Turns have one to four \
sentences. Total is the time until a turn's last audio arrives, and times are in ms.

- No GPU was run. The rows are the real turn and scheduler code on a simulated clock, with a cost \
that is linear in steps and length, one more pass to decode, batches of up to 8, and sentences of \
one clause.
- H100: the makers' real-time factors at 32 steps, 0.090 alone and 0.030 in a batch of 8, assumed \
to be for 5 s sentences. So 76% of a lone pass is fixed. Sentences are 2 to 10 s.
- GTX 1070: the middle of a published 1.5 to 3 s for 20 characters at 16 steps, assumed to be \
1.4 s of speech, with half of each pass fixed. Sentences are 1 to 3 s."""


async def steps(harness: Harness) -> Results:
    rows = [
        [f"Simulated {gpu.name}", load.name, policy.name, *_cells(harness, gpu, load, policy)]
        for gpu, loads in SIMULATED.items()
        for load in loads
        for policy in POLICIES
    ]
    return Results("Adaptive steps", _METHOD, ["Costs", "Turns offered", "Policy", *HEADER], rows)


def _cells(harness: Harness, gpu: Gpu, load: Load, policy: Policy) -> list[str]:
    calls = simulated.play(gpu, load, policy, harness.random(f"steps {load.name}"))
    return simulated.trial_of(gpu, calls).cells()
