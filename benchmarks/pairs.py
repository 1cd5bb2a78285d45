"""A paired comparison of two Onset servers, for differences that are near the noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median

from benchmarks.harness import Harness, Throughput, speedups
from benchmarks.results import median_and_range, ms, number, times
from benchmarks.servers import Server
from tts_service.tools.bench.summary import summarize
from tts_service.tools.bench.targets import Failed

TURNS_PER_ROUND = 10
HEADER = ["Server", "First sound p50, ms", "Texts per second", "Audio seconds per second"]


@dataclass(frozen=True, slots=True)
class Side:
    """One server's results, round by round."""

    name: str
    first_sounds_s: Sequence[Sequence[float]]
    rounds: Sequence[Throughput]

    def cells(self) -> list[str]:
        total = Throughput.total(self.rounds)
        first_sound = median(value for values in self.first_sounds_s for value in values)
        return [self.name, ms(first_sound), f"{total.texts_per_s:.2f}", number(total.audio_per_s)]


@dataclass(frozen=True, slots=True)
class Comparison:
    subject: Side
    baseline: Side

    def method(self) -> str:
        turns, rounds = self.subject.first_sounds_s, self.subject.rounds
        return (
            f"{len(rounds)} rounds, in which the servers alternate. In each, both speak the same "
            f"{len(turns[0])} turns while idle, and the same {rounds[0].texts} in a closed loop. "
            "A ratio is the median of the rounds, with their range. If the range includes 1, the "
            "difference is within noise."
        )

    def rows(self) -> list[list[str]]:
        subject, baseline = self.subject, self.baseline
        pairs = zip(subject.first_sounds_s, baseline.first_sounds_s, strict=True)
        first_sound = [median(ours) / median(theirs) for ours, theirs in pairs]
        throughput = speedups(subject.rounds, baseline.rounds)
        ratios = [median_and_range(values, times) for values in (first_sound, throughput)]
        return [subject.cells(), baseline.cells(), ["Ratio", *ratios, ""]]


async def compare(
    harness: Harness, subject: Server, baseline: Server, texts: Iterator[str], rounds: int
) -> Comparison:
    """Measures idle first sound on `texts`, and throughput, in each of `rounds` rounds."""
    pair = subject, baseline
    first_sounds: dict[Server, list[list[float]]] = {server: [] for server in pair}
    for index in range(rounds):
        turns = list(islice(texts, min(TURNS_PER_ROUND, harness.scaled(TURNS_PER_ROUND))))
        for server, run in zip(pair, await harness.one_by_one("idle", pair, turns), strict=True):
            if len(values := summarize(run).first_sound.values) < len(turns):
                raise Failed(f"{server.name} did not speak every turn while idle")
            first_sounds[server].append(values)
        await harness.rounds(pair, index + 1)
    loops = zip(pair, await harness.rounds(pair, rounds), strict=True)
    return Comparison(*(Side(server.name, first_sounds[server], own) for server, own in loops))
