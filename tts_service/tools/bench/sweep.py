"""A sweep: one run at each level of load, or a search for the most sessions that a server holds."""

import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from statistics import fmean
from typing import TypeAlias

from tts_service.tools.bench import plans
from tts_service.tools.bench.runner import Run
from tts_service.tools.bench.summary import Summary, summarize
from tts_service.tools.bench.targets import Failed
from tts_service.tools.bench.texts import agent_turns

MOST_SESSIONS = 10_000
MOST_TURNS = 200_000
FIRST_SESSIONS = 32
MOST_REFUSED = 0.001
PRECISION = 0.1
_DEFAULT_DURATION_S = 30.0
_TURNS_FOR_P99 = 130
"""A hundred, and a margin for chance."""
_LONGEST_DEFAULT_S = 120.0

Play: TypeAlias = Callable[[str, plans.Plan], Awaitable[Run]]
"""Runs a plan under a title."""


@dataclass(frozen=True, slots=True)
class Workload:
    """What every level of a sweep shares. Its fields are keys of the JSON output."""

    seed: int
    texts: Sequence[str] = ()
    """Drawn at random. Empty: agent-like turns."""
    duration_s: float | None = None
    tokens_per_s: float = 0.0
    burst: int = 1
    duty: float = 0.1

    def text_stream(self, purpose: str) -> Iterator[str]:
        random = Random(f"{self.seed} {purpose}")
        if self.texts:
            return iter(lambda: random.choice(self.texts), None)
        return agent_turns(random)


class Sweep:
    """Plans and runs each level. Each has its own texts, so none warms a cache for the next."""

    def __init__(
        self, workload: Workload, characters_per_s: float, play: Play, runs: dict[float, Run]
    ) -> None:
        """Each finished run is put in `runs`, by its load."""
        self._runs = runs
        self._workload = workload
        self._play = play
        typical = fmean(map(len, islice(workload.text_stream("typical"), 1_000)))
        self._profile = plans.SessionProfile(workload.duty, characters_per_s, typical)

    async def at_rate(self, rate: float) -> Summary:
        workload, title = self._workload, f"{rate:g} turns a second"
        duration_s = _checked(workload.duration_s or _DEFAULT_DURATION_S, rate)
        plan = plans.poisson(*self._sources(title), rate, duration_s, workload.burst)
        return await self._run(rate, title, plan)

    async def with_sessions(self, sessions: int) -> Summary:
        title, rate = f"{sessions} sessions", self._profile.turns_per_s(sessions)
        enough_s = min(max(_TURNS_FOR_P99 / rate, _DEFAULT_DURATION_S), _LONGEST_DEFAULT_S)
        duration_s = _checked(self._workload.duration_s or math.ceil(enough_s), rate)
        plan = plans.held(*self._sources(title), sessions, duration_s, self._profile)
        return await self._run(sessions, title, plan)

    async def most_sessions(self, p99_s: float, first: int) -> int:
        async def trial(sessions: int) -> bool:
            summary = await self.with_sessions(sessions)
            if not summary.turns:
                raise Failed(f"{sessions} sessions took no turn in so short a run")
            return holds(summary, p99_s)

        return await search_sessions(trial, first, MOST_SESSIONS)

    def _sources(self, title: str) -> tuple[Iterator[str], Random]:
        return self._workload.text_stream(title), Random(f"{self._workload.seed} {title} times")

    async def _run(self, load: float, title: str, plan: plans.Plan) -> Summary:
        tokens_per_s = self._workload.tokens_per_s
        paced = plan.with_each_turn(lambda turn: replace(turn, tokens_per_s=tokens_per_s))
        self._runs[load] = await self._play(f"{title}, for {plan.duration_s:g} s", paced)
        return summarize(self._runs[load])


def holds(summary: Summary, p99_s: float) -> bool:
    """Whether a run sustained its load. With too few turns for a p99, the worst one counts."""
    first_sound = summary.first_sound.at_most(99)
    return (
        first_sound is not None
        and first_sound <= p99_s
        and not summary.with_gap
        and not summary.failed
        and summary.refused_share <= MOST_REFUSED
    )


async def search_sessions(trial: Callable[[int], Awaitable[bool]], first: int, limit: int) -> int:
    """The most sessions that pass, or zero. Doubles from `first` to a failure, then bisects."""
    good, bad, sessions = 0, None, min(first, limit)
    while True:
        if await trial(sessions):
            good = sessions
        else:
            bad = sessions
        if good == limit or (bad is not None and bad - good <= max(1, PRECISION * good)):
            return good
        sessions = min(2 * good, limit) if bad is None else (good + bad) // 2


def _checked(duration_s: float, rate: float) -> float:
    if (turns := rate * (duration_s + plans.LEAD_IN_S)) > MOST_TURNS:
        raise Failed(f"that is {turns:,.0f} turns in one run, and the limit is {MOST_TURNS:,}")
    return duration_s
