"""Start-up time and resident memory, with one medium voice."""

from benchmarks import servers
from benchmarks.harness import ROUNDS, Harness
from benchmarks.results import Results, median_and_range

STARTS = 5


async def footprint(harness: Harness) -> Results:
    rivals, count = [await harness.ours(), await harness.fastest_stock()], harness.scaled(STARTS)
    await harness.rounds(rivals, harness.scaled(ROUNDS))
    rows = []
    for loaded in rivals:
        starts = [await _start(harness.recipe_of(loaded)) for _ in range(count)]
        ready, resident = map(median_and_range, zip(*starts, strict=True))
        rows.append([loaded.name, ready, resident, f"{loaded.resident_mb():.0f}"])
    return Results(
        "Start and memory",
        f"One medium voice, already prepared. The median of {count} starts, with their range. The "
        "last column is of the one server that ran the throughput rounds.",
        ["Server", "Ready in, s", "Resident when ready, MB", "After full load, MB"],
        rows,
    )


async def _start(recipe: servers.Recipe) -> tuple[float, float]:
    async with servers.running(recipe) as server:
        return server.ready_s, server.resident_mb()
