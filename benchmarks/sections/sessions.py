"""Held sessions that speak a tenth of the time, as a voice agent's do."""

from benchmarks.harness import HEADLINE_TURNS, Harness, Throughput
from benchmarks.results import Results, ms, percentile_cell
from benchmarks.sections.load import LOAD_HEADER, load_cells
from tts_service.tools.bench.plans import Plan, SessionProfile, held
from tts_service.tools.bench.summary import summarize

DUTY = 0.1
REFERENCE_SPEED = 18.0
"""Stock Piper's audio seconds per second on the machine that the next two values are for."""
REFERENCE_SESSIONS = 280
REFERENCE_P99_S = 0.15


async def sessions(harness: Harness) -> Results:
    ours, stock = await harness.ours(), await harness.capacity(await harness.fastest_stock())
    speed = stock.audio_per_s / REFERENCE_SPEED
    limit_s, profile = REFERENCE_P99_S / speed, session_profile(harness, stock)
    rows = []
    for count in harness.options.sessions or [max(round(REFERENCE_SESSIONS * speed), 1)]:
        plan = plan_with_turns(harness, count, profile, harness.scaled(HEADLINE_TURNS))
        summary = summarize(await harness.run(f"{count} sessions", ours.target, plan))
        late = sum(value > limit_s for value in summary.first_sound.values)
        p99 = percentile_cell(summary.first_sound, 99)
        rows.append([str(count), *load_cells(summary), p99, str(late)])
    return Results(
        "Held sessions",
        f"Sessions at {DUTY:.0%} duty, with turns of one to four sentences, held until "
        f"{harness.scaled(HEADLINE_TURNS)} turns have been sent. Piper makes "
        f"{stock.audio_per_s:.1f}× real time here, so this machine's equal of "
        f"{REFERENCE_SESSIONS} sessions and {ms(REFERENCE_P99_S)} ms at {REFERENCE_SPEED:g}× is "
        f"{REFERENCE_SESSIONS * speed:.0f} and {ms(limit_s)} ms. Times are in ms.",
        ["Sessions", *LOAD_HEADER, "p99", f"Turns over {ms(limit_s)} ms"],
        rows,
    )


def session_profile(harness: Harness, spoken: Throughput) -> SessionProfile:
    """Sessions at `DUTY`, for a voice that speaks at the pace that it did in `spoken`."""
    return SessionProfile(DUTY, spoken.characters / spoken.audio_s, harness.typical_characters())


def plan_with_turns(harness: Harness, count: int, profile: SessionProfile, turns: int) -> Plan:
    """A plan for `count` held sessions, lengthened until it has at least `turns` measured turns."""
    duration_s = turns / profile.turns_per_s(count)
    while True:
        plan = held(harness.texts("held"), harness.random("held"), count, duration_s, profile)
        if sum(turn.is_measured for session in plan.sessions for turn in session.turns) >= turns:
            return plan
        duration_s *= 1.02
