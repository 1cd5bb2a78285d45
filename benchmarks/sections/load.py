"""Poisson turns, below stock Piper's capacity and far above ours."""

from dataclasses import replace
from itertools import islice

from benchmarks.harness import Harness
from benchmarks.results import Results, ms, percentile_cell, times_lower
from tts_service.tools.bench.plans import LEAD_IN_S, Plan, PlannedTurn, alone, poisson
from tts_service.tools.bench.runner import Run
from tts_service.tools.bench.summary import Summary, summarize

LOAD, LOAD_S = 0.7, 25.0
OVERLOAD, OVERLOAD_S = 2.0, 25.0
OVERLOAD_LEAD_IN_S = 12.0
"""Listeners take their time, so a server can run behind for this long before it must refuse."""
TOKENS_PER_S = 50.0
PACED_SHARE, UNARY_SHARE = 0.5, 0.2
LONG_TURN_TEXTS = 200
"""Some 50,000 characters, or three quarters of an hour."""

LOAD_HEADER = ["Turns", "Refused", "With a gap", "Audio s/s", "First sound p50", "p95"]
_MIX = (
    f" {PACED_SHARE:.0%} of them come as {TOKENS_PER_S:g} tokens a second, {UNARY_SHARE:.0%} are "
    "unary calls, and one very long turn plays throughout. First sound is that of the streams."
)


async def plain_load(harness: Harness) -> Results:
    return await _load(harness, is_mixed=False)


async def mixed_load(harness: Harness) -> Results:
    return await _load(harness, is_mixed=True)


async def plain_overload(harness: Harness) -> Results:
    return await _overload(harness, is_mixed=False)


async def mixed_overload(harness: Harness) -> Results:
    return await _overload(harness, is_mixed=True)


async def _load(harness: Harness, is_mixed: bool) -> Results:
    rivals, capacity = await harness.everyone(), await harness.stock_capacity()
    plan = offered(harness, "load", LOAD * capacity.characters_per_s, harness.scale * LOAD_S)
    plan = _mixed(harness, plan) if is_mixed else plan
    runs = [await harness.run(server.name, server.target, plan) for server in rivals]
    ours, *stock = map(_summary, runs)
    times_lower(ours.first_sound.at_most(95), [s.first_sound.at_most(95) for s in stock])
    return Results(
        f"At {LOAD:.0%} of Piper's capacity" + ", mixed" * is_mixed,
        _conditions(plan, is_mixed),
        ["Server", *LOAD_HEADER, *["Unary call p50"] * is_mixed],
        [[server.name, *_cells(run, is_mixed)] for server, run in zip(rivals, runs, strict=True)],
    )


async def _overload(harness: Harness, is_mixed: bool) -> Results:
    server = await harness.ours()
    (capacity,) = await harness.capacities([server])
    min(s.first_sound.percentile(50) or 0.0 for s in await harness.idle(await harness.stock()))
    load = OVERLOAD * capacity.characters_per_s
    plan = offered(harness, "overload", load, harness.scale * OVERLOAD_S, OVERLOAD_LEAD_IN_S)
    plan = _mixed(harness, plan) if is_mixed else plan
    run = await harness.run(server.name, server.target, plan)
    ours = _summary(run)
    100 * ours.audio_per_s / capacity.audio_per_s
    100 * (ours.with_gap + ours.failed) / max(ours.spoken + ours.failed, 1)
    ms(ours.first_sound.at_most(95))
    return Results(
        "At twice Onset's capacity" + ", mixed" * is_mixed,
        _conditions(plan, is_mixed),
        ["Server", *LOAD_HEADER, *["Unary call p50"] * is_mixed, "Refusal p50", "p99"],
        [
            [
                server.name,
                *_cells(run, is_mixed),
                *(percentile_cell(ours.refusal, p) for p in (50, 99)),
            ]
        ],
    )


def offered(
    harness: Harness,
    purpose: str,
    characters_per_s: float,
    duration_s: float,
    lead_in_s: float = LEAD_IN_S,
) -> Plan:
    rate = characters_per_s / harness.typical_characters()
    return poisson(
        harness.texts(purpose), harness.random(purpose), rate, duration_s, lead_in_s=lead_in_s
    )


def load_cells(summary: Summary) -> list[str]:
    return [
        str(summary.turns),
        f"{summary.refused} ({summary.refused_share:.1%})",
        f"{summary.with_gap} ({summary.gap_share:.1%})",
        f"{summary.audio_per_s:.1f}",
        percentile_cell(summary.first_sound, 50),
        percentile_cell(summary.first_sound, 95),
    ]


def _mixed(harness: Harness, plan: Plan) -> Plan:
    random = harness.random("mix")

    def vary(turn: PlannedTurn) -> PlannedTurn:
        draw = random.random()
        tokens_per_s = TOKENS_PER_S if draw < PACED_SHARE else 0.0
        return replace(turn, tokens_per_s=tokens_per_s, is_unary=draw > 1 - UNARY_SHARE)

    assert plan.duration_s
    book = " ".join(islice(harness.texts("long turn"), LONG_TURN_TEXTS))
    first = min(session.opens_at for session in plan.sessions)
    long_turn = PlannedTurn(book, at=first, listen_s=plan.duration_s - first)
    return replace(plan, sessions=[alone(long_turn), *plan.with_each_turn(vary).sessions])


def _summary(run: Run) -> Summary:
    """A unary call counts for everything but first sound, which for it is the whole turn."""
    streams = summarize(run, only=lambda turn: not turn.is_unary)
    return replace(summarize(run), first_sound=streams.first_sound)


def _cells(run: Run, is_mixed: bool) -> list[str]:
    unary = summarize(run, only=lambda turn: turn.is_unary)
    return load_cells(_summary(run)) + [percentile_cell(unary.first_byte, 50)] * is_mixed


def _conditions(plan: Plan, is_mixed: bool) -> str:
    return f"Poisson turns for {plan.duration_s:.0f} s.{_MIX * is_mixed} Times are in ms."
