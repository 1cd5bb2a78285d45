"""What a server costs before anyone calls it, and after."""

from statistics import median

from benchmarks import servers
from benchmarks.findings import Findings, Goal
from benchmarks.lab import Lab

STARTS = 3


async def footprint(lab: Lab) -> Findings:
    loaded = await lab.everyone()
    await lab.capacities(loaded)
    rows, goals = [], []
    for recipe, used in zip([servers.onset(), *lab.stock_recipes()], loaded, strict=True):
        starts = [await _start(recipe) for _ in range(lab.scaled(STARTS))]
        ready_s, fresh_mb = map(median, zip(*starts, strict=True))
        rows.append([recipe.name, f"{ready_s:.2f}", f"{fresh_mb:.0f}", f"{used.resident_mb():.0f}"])
        if used is loaded[0]:
            goals = [
                Goal("Time to ready", ready_s, "at most", 5, " s"),
                Goal("Resident after full load", used.resident_mb(), "under", 600, " MB"),
            ]
    return Findings(
        "Start and memory",
        f"With the voice already prepared. The median of {lab.scaled(STARTS)} starts.",
        ["Server", "Ready in, s", "Resident when ready, MB", "After full load, MB"],
        rows,
        goals,
    )


async def _start(recipe: servers.Recipe) -> tuple[float, float]:
    async with servers.running(recipe) as server:
        return server.ready_s, server.resident_mb()
