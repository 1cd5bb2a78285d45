"""How much a server can take."""

from benchmarks.harness import Harness
from benchmarks.results import Results, percentile_cell
from benchmarks.sections.load import LOAD_HEADER, OVERLOAD_LEAD_IN_S, load_cells, offered
from benchmarks.servers import OUTPUT
from tts_service.tools.bench.plans import LEAD_IN_S, SessionProfile, held
from tts_service.tools.bench.plot import latency_plot
from tts_service.tools.bench.summary import Summary, summarize

SESSIONS_PER_STOCK_SPEED = 150 / 18
"""The target is 150 sessions on a machine where stock Piper makes 18 times real time."""
DUTY = 0.1
SESSION_TURNS = 130
LONGEST_SESSIONS_S = 90.0
CURVE_LOADS = (0.5, 0.7, 0.9, 1.2, 1.5)
CURVE_TURNS = 25
"""At each load: enough for a p95."""
CURVE_SECONDS = 10.0, 30.0


async def throughput(harness: Harness) -> Results:
    rivals = await harness.everyone()
    ours, *_ = capacities = await harness.capacities(rivals)
    stock = await harness.stock_capacity()
    _audio, _texts = ours.audio_per_s / stock.audio_per_s, ours.texts_per_s / stock.texts_per_s
    return Results(
        "Throughput",
        f"The same texts from {2 * harness.cores} clients in a closed loop.",
        ["Server", "Texts per second", "Audio seconds per second"],
        [
            [server.name, f"{capacity.texts_per_s:.2f}", f"{capacity.audio_per_s:.1f}"]
            for server, capacity in zip(rivals, capacities, strict=True)
        ],
    )


async def sessions(harness: Harness) -> Results:
    ours, stock = await harness.ours(), await harness.stock_capacity()
    count = round(SESSIONS_PER_STOCK_SPEED * stock.audio_per_s)
    profile = SessionProfile(
        DUTY, stock.characters_per_s / stock.audio_per_s, harness.typical_characters()
    )
    duration_s = harness.scale * min(SESSION_TURNS / profile.turns_per_s(count), LONGEST_SESSIONS_S)
    plan = held(harness.texts("sessions"), harness.random("sessions"), count, duration_s, profile)
    summary = summarize(await harness.run(ours.name, ours.target, plan))
    summary.first_sound.at_most(99)
    return Results(
        "Held sessions",
        f"{count} sessions at {DUTY:.0%} duty for {duration_s:.0f} s. The target is 150 where "
        f"Piper makes 18× real time, and here it makes {stock.audio_per_s:.1f}×. Times are in ms.",
        ["Server", *LOAD_HEADER, "First sound p99"],
        [[ours.name, *load_cells(summary), percentile_cell(summary.first_sound, 99)]],
    )


async def curve(harness: Harness) -> Results:
    stock, capacity = await harness.stock(), await harness.stock_capacity()
    fastest = stock[(await harness.capacities(stock)).index(capacity)]
    curves: dict[str, dict[float, Summary]] = {}
    rows = []
    for load in CURVE_LOADS:
        shortest, longest = CURVE_SECONDS
        enough_s = CURVE_TURNS / (load * capacity.texts_per_s)
        duration_s = harness.scale * min(max(enough_s, shortest), longest)
        lead_in_s = OVERLOAD_LEAD_IN_S if load > 1 else LEAD_IN_S
        characters_per_s = load * capacity.characters_per_s
        plan = offered(harness, f"curve {load}", characters_per_s, duration_s, lead_in_s)
        # Past its capacity stock's queue only grows, so a latency there would be the run's length.
        for server in [await harness.ours(), *([fastest] if load < 1 else [])]:
            summary = summarize(
                await harness.run(f"{load:.0%}, {server.name}", server.target, plan)
            )
            curves.setdefault(server.name, {})[100 * load] = summary
            rows.append([f"{load:.0%}", server.name, *load_cells(summary)])
    plot = latency_plot(curves, "Offered load, % of stock Piper's capacity")
    (OUTPUT / "latency.svg").write_text(plot, encoding="utf-8")
    return Results(
        "First sound against load",
        "Poisson turns at a share of Piper's capacity. Times are in ms.",
        ["Load", "Server", *LOAD_HEADER],
        rows,
    )
