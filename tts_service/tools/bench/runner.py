"""The runner: plays a plan against a target, and measures the generator's own lateness."""

import asyncio
import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from time import perf_counter as now
from time import process_time

from tts_service.tools.bench.plans import Plan, PlannedSession, PlannedTurn, closed_loop
from tts_service.tools.bench.recording import Recording, sleep_until
from tts_service.tools.bench.targets.protocol import Failed, Refused, Speak, Target, meanwhile
from tts_service.tools.bench.timeline import ClientOutcome, Timeline, listen

PATIENCE_S = 60.0
"""A turn fails if it has not finished this long after its last text."""
CONNECT_PATIENCE_S = 10.0
WARM_UP_TURNS = 4
_TICK_S = 0.05


@dataclass(frozen=True, slots=True)
class Sample:
    """One turn and its result."""

    turn: PlannedTurn
    due: float
    """Seconds into the run."""
    timeline: Timeline


@dataclass(frozen=True, slots=True)
class Run:
    """The result of one plan."""

    samples: Sequence[Sample]
    """Includes the lead-in's turns."""
    duration_s: float
    delays_s: Sequence[float]
    """How late the generator woke, for each tick of its own clock."""
    cpu_share: float
    """The generator's use of one core."""


async def run(target: Target, plan: Plan, on_turn: Callable[[], object] = lambda: None) -> Run:
    player = _Player(target, plan, on_turn)
    began, cpu_before = now(), process_time()
    with _short_collections():
        async with meanwhile(player.watch_own_clock()), asyncio.TaskGroup() as sessions:
            for session in sorted(plan.sessions, key=lambda session: session.opens_at):
                await sleep_until(player.zero + session.opens_at)
                sessions.create_task(player.hold(session))
    return Run(
        samples=sorted(player.samples, key=lambda sample: sample.due),
        duration_s=plan.duration_s or now() - player.zero,
        delays_s=player.delays,
        cpu_share=(process_time() - cpu_before) / (now() - began),
    )


async def warm_up(target: Target, texts: Iterator[str]) -> float:
    """Sends a few turns, one at a time, and returns the characters in a second of speech.

    Raises `Failed` unless every turn is spoken.
    """
    characters, audio_s = 0, 0.0
    for _ in range(WARM_UP_TURNS):
        (sample,) = (await run(target, closed_loop([next(texts)]))).samples
        if sample.timeline.outcome is not ClientOutcome.SPOKEN:
            raise Failed(sample.timeline.error)
        characters += len(sample.turn.text)
        audio_s += listen(sample.timeline).audio_s
    return characters / audio_s


class _Player:
    def __init__(self, target: Target, plan: Plan, on_turn: Callable[[], object]) -> None:
        self.zero = now() - min(session.opens_at for session in plan.sessions)
        self.samples: list[Sample] = []
        self.delays: list[float] = []
        self._target = target
        self._held_until = self.zero + (plan.duration_s or 0.0)
        self._on_turn = on_turn

    async def watch_own_clock(self) -> None:
        while True:
            tick = now() + _TICK_S
            await sleep_until(tick)
            self.delays.append(now() - tick)

    async def hold(self, session: PlannedSession) -> None:
        async with AsyncExitStack() as stack:
            speak = await self._open(stack)
            for turn in session.turns:
                due = now() if turn.at is None else self.zero + turn.at
                recording = Recording(turn, due)
                await sleep_until(due)
                self.samples.append(Sample(turn, due - self.zero, await _take(speak, recording)))
                self._on_turn()
            if session.is_held:
                await sleep_until(self._held_until)

    async def _open(self, stack: AsyncExitStack) -> Speak:
        """Connects a session. If that fails, each of its turns fails with the reason."""
        try:
            async with asyncio.timeout(CONNECT_PATIENCE_S):
                return await stack.enter_async_context(self._target())
        except (Failed, TimeoutError) as error:
            reason = str(error) or f"no connection within {CONNECT_PATIENCE_S:g} s"

        async def fail(_: Recording) -> None:
            raise Failed(reason)

        return fail


async def _take(speak: Speak, recording: Recording) -> Timeline:
    turn = recording.turn
    limit_s = turn.listen_s or turn.token_due(len(turn.tokens)) + PATIENCE_S
    try:
        async with asyncio.timeout(recording.due + limit_s - now()):
            await speak(recording)
    except TimeoutError:
        if turn.listen_s is None:
            return recording.end(ClientOutcome.FAILED, f"not finished within {PATIENCE_S:g} s")
        recording.hang_up()
    except Failed as error:
        is_refusal = isinstance(error, Refused) and not recording.chunks
        return recording.end(
            ClientOutcome.REFUSED if is_refusal else ClientOutcome.FAILED, str(error)
        )
    if not recording.chunks:
        return recording.end(ClientOutcome.FAILED, "the server sent no audio")
    return recording.end(ClientOutcome.SPOKEN)


@contextmanager
def _short_collections() -> Iterator[None]:
    """Hides existing objects from the garbage collector, whose pauses would count as latency."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
