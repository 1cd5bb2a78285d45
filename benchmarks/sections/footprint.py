"""What a server costs before anyone calls it, and after."""

from statistics import median

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.results import Results

STARTS = 3


async def footprint(harness: Harness) -> Results:
    loaded = await harness.everyone()
    await harness.capacities(loaded)
    rows = []
    for recipe, used in zip([servers.onset(), *harness.stock_recipes()], loaded, strict=True):
        starts = [await _start(recipe) for _ in range(harness.scaled(STARTS))]
        ready_s, fresh_mb = map(median, zip(*starts, strict=True))
        rows.append([recipe.name, f"{ready_s:.2f}", f"{fresh_mb:.0f}", f"{used.resident_mb():.0f}"])
    return Results(
        "Start and memory",
        f"With the voice already prepared. The median of {harness.scaled(STARTS)} starts.",
        ["Server", "Ready in, s", "Resident when ready, MB", "After full load, MB"],
        rows,
    )


async def _start(recipe: servers.Recipe) -> tuple[float, float]:
    async with servers.running(recipe) as server:
        return server.ready_s, server.resident_mb()
