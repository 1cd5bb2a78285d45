"""Open-loop Poisson load, from below stock Piper's capacity to twice Onset's."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from benchmarks.harness import HEADLINE_TURNS, Harness, mean_length
from benchmarks.results import Results, number, percentile_cell, sooner_cell
from benchmarks.servers import OUTPUT
from tts_service.tools.bench.plans import LEAD_IN_S, Plan, PlannedTurn, alone, poisson
from tts_service.tools.bench.plot import latency_plot
from tts_service.tools.bench.runner import Run
from tts_service.tools.bench.summary import Summary, summarize

LOAD, OVERLOAD = 0.7, 2.0
OVERLOAD_TURNS = 500
"""About half are refused, and a headline's worth must be left."""
OVERLOAD_LEAD_IN_S = 12.0
"""A server can spend its listeners' buffers for about this long before it must refuse."""

MIXED_LOAD_TURNS, MIXED_OVERLOAD_TURNS = 40, 150
TOKENS_PER_S = 50.0
PACED_SHARE, UNARY_SHARE = 0.5, 0.2
LONG_TURN_TEXTS = 200
"""Some 50,000 characters, or three quarters of an hour."""

CURVE_LOADS = (0.5, 0.9, 1.3, 1.8, 2.3)
CURVE_TURNS = 60
"""At 100% load. Each load runs for the same time, so the count is in proportion."""

LOAD_HEADER = ["Turns", "Refused", "With a gap", "Audio s/s", "First sound p50", "p95"]
_MIX = (
    f"Poisson turns of one to four sentences: {PACED_SHARE:.0%} come as {TOKENS_PER_S:g} tokens a "
    f"second, {UNARY_SHARE:.0%} are unary calls, and one very long turn plays throughout. First "
    "sound is that of the streams. Times are in ms."
)

Texts = Callable[[str], Iterator[str]]


async def load(harness: Harness) -> Results:
    rivals = await harness.ours(), await harness.fastest_stock()
    rate = LOAD * (await harness.capacity(rivals[1])).characters_per_s
    plan = offered(harness, "load", harness.sentences, rate, HEADLINE_TURNS)
    ours, stock = [summarize(await harness.run(s.name, s.target, plan)) for s in rivals]
    ratios = [sooner_cell(ours.first_sound, stock.first_sound, percent) for percent in (50, 95)]
    return Results(
        f"At {LOAD:.0%} of Piper's capacity",
        f"The same {ours.turns} Poisson turns of one sentence for each server, over "
        f"{plan.duration_s:.0f} s. Piper runs at the setting with the higher throughput. "
        "Times are in ms.",
        ["Server", *LOAD_HEADER],
        [
            [rivals[0].name, *load_cells(ours)],
            [rivals[1].name, *load_cells(stock)],
            ["Onset is sooner by", "", "", "", "", *ratios],
        ],
    )


async def overload(harness: Harness) -> Results:
    server = await harness.ours()
    capacity = await harness.capacity(server)
    rate = OVERLOAD * capacity.characters_per_s
    plan = offered(harness, "overload", harness.sentences, rate, OVERLOAD_TURNS, OVERLOAD_LEAD_IN_S)
    summary = summarize(await harness.run(server.name, server.target, plan))
    delivered = summary.audio_per_s / capacity.audio_per_s
    return Results(
        "At twice Onset's capacity",
        f"{summary.turns} Poisson turns of one sentence over {plan.duration_s:.0f} s, once the "
        f"server is full. First sound is that of the {summary.spoken} spoken. Piper is left out, "
        "since its queue only grows. Times are in ms.",
        [*LOAD_HEADER, "Refusal p99", "Capacity delivered"],
        [[*load_cells(summary), percentile_cell(summary.refusal, 99), f"{delivered:.0%}"]],
    )


async def mixed_load(harness: Harness) -> Results:
    rivals = await harness.ours(), await harness.fastest_stock()
    rate = LOAD * (await harness.capacity(rivals[1])).characters_per_s
    plan = _mixed(harness, offered(harness, "load", harness.texts, rate, MIXED_LOAD_TURNS))
    return Results(
        f"At {LOAD:.0%} of Piper's capacity, mixed",
        _MIX,
        ["Server", *LOAD_HEADER, "Unary call p50"],
        [[s.name, *_mixed_cells(await harness.run(s.name, s.target, plan))] for s in rivals],
    )


async def mixed_overload(harness: Harness) -> Results:
    server = await harness.ours()
    rate = OVERLOAD * (await harness.capacity(server)).characters_per_s
    plan = offered(
        harness, "overload", harness.texts, rate, MIXED_OVERLOAD_TURNS, OVERLOAD_LEAD_IN_S
    )
    run = await harness.run(server.name, server.target, _mixed(harness, plan))
    return Results(
        "At twice Onset's capacity, mixed",
        _MIX,
        [*LOAD_HEADER, "Unary call p50", "Refusal p95"],
        [[*_mixed_cells(run), percentile_cell(summarize(run).refusal, 95)]],
    )


async def curve(harness: Harness) -> Results:
    ours, stock = await harness.ours(), await harness.fastest_stock()
    capacity = await harness.capacity(stock)
    curves: dict[str, dict[float, Summary]] = {ours.name: {}, stock.name: {}}
    rows = []
    for share in CURVE_LOADS:
        rate, turns = share * capacity.characters_per_s, round(share * CURVE_TURNS)
        lead_in_s = OVERLOAD_LEAD_IN_S if share > 1 else LEAD_IN_S
        plan = offered(harness, f"curve {share}", harness.sentences, rate, turns, lead_in_s)
        # Past its capacity stock's queue only grows, so a latency there would be the run's length.
        for server in (ours, stock) if share < 1 else (ours,):
            run = await harness.run(f"{share:.0%}, {server.name}", server.target, plan)
            summary = curves[server.name][100 * share] = summarize(run)
            rows.append([f"{share:.0%}", server.name, *load_cells(summary)])
    plot = latency_plot(curves, "Offered load, % of stock Piper's capacity")
    (OUTPUT / "latency.svg").write_text(plot, encoding="utf-8")
    return Results(
        "First sound against load",
        "Poisson turns of one sentence, at a share of Piper's capacity. Times are in ms.",
        ["Load", "Server", *LOAD_HEADER],
        rows,
    )


def offered(
    harness: Harness,
    purpose: str,
    texts: Texts,
    characters_per_s: float,
    turns: int,
    lead_in_s: float = LEAD_IN_S,
) -> Plan:
    """A Poisson plan at this load, which lasts for `turns` measured turns at scale 1."""
    rate = characters_per_s / mean_length(texts("typical"))
    duration_s, lead_in_s = harness.scaled(turns) / rate, lead_in_s * min(harness.scale, 1)
    return poisson(texts(purpose), harness.random(purpose), rate, duration_s, lead_in_s=lead_in_s)


def load_cells(summary: Summary) -> list[str]:
    """The cells under `LOAD_HEADER`."""
    return [
        f"{summary.turns:,}",
        f"{summary.refused} ({summary.refused_share:.0%})" if summary.refused else "0",
        str(summary.with_gap),
        number(summary.audio_per_s),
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


def _mixed_cells(run: Run) -> list[str]:
    """`load_cells`, with unary calls left out of first sound and given a cell of their own."""
    streams = summarize(run, only=lambda turn: not turn.is_unary)
    unary = summarize(run, only=lambda turn: turn.is_unary)
    summary = replace(summarize(run), first_sound=streams.first_sound)
    return [*load_cells(summary), percentile_cell(unary.first_byte, 50)]
