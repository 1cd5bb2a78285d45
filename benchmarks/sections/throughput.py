"""Closed-loop throughput against stock Piper, on the same texts."""

from benchmarks.harness import PILOT_ROUNDS, ROUNDS, Harness, Throughput, speedups
from benchmarks.results import Results, median_and_range, number, times
from benchmarks.servers import VOICE


async def throughput(harness: Harness, voice: str = VOICE) -> Results:
    onset, settings = await harness.ours(voice), await harness.stock(voice)
    _, *pilots = await harness.rounds([onset, *settings], PILOT_ROUNDS)
    stock = await harness.fastest_stock(voice)
    ours, theirs = await harness.rounds([onset, stock], harness.scaled(ROUNDS))
    tried = " and ".join(
        f"{server.name} made {Throughput.total(pilot).audio_per_s:.1f}"
        for server, pilot in zip(settings, pilots, strict=True)
    )
    totals = {onset.name: Throughput.total(ours), stock.name: Throughput.total(theirs)}
    rows = [
        [name, str(total.texts), f"{total.texts_per_s:.2f}", number(total.audio_per_s)]
        for name, total in totals.items()
    ]
    return Results(
        f"Throughput, `{voice}`",
        f"{len(ours)} rounds of a closed loop with {harness.clients(voice)} clients, in which the "
        "servers alternate on the same texts. Each text is sent once for each core, so that the "
        "cores finish together. The ratio is the median of the rounds, with their range. Piper "
        f"runs at its faster setting: in the first {PILOT_ROUNDS} rounds {tried} audio seconds "
        "per second.",
        ["Server", "Turns", "Texts per second", "Audio seconds per second"],
        [*rows, ["Ratio", "", median_and_range(speedups(ours, theirs), times), ""]],
    )
