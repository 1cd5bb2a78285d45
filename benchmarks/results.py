"""A section's results as a Markdown table, and the formats of its cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from tts_service.tools.bench.summary import Spread


@dataclass(frozen=True, slots=True)
class Results:
    title: str
    method: str
    """How it was measured, with the sample size."""
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"### {self.title}\n\n{self.method}\n\n{table}"


def ms(seconds: float | None) -> str:
    """Whole milliseconds, or tenths below ten."""
    return "-" if seconds is None else number(1000 * seconds)


def number(value: float) -> str:
    """A whole number, or tenths below ten."""
    return f"{value:z,.{1 if abs(value) < 9.95 else 0}f}"


def times(ratio: float) -> str:
    """A ratio, with hundredths only while it is small enough for them to be repeatable."""
    return f"{ratio:.2f}×" if ratio < 3 else f"{number(ratio)}×"


def median_and_range(values: Sequence[float], show: Callable[[float], str] = number) -> str:
    return f"{show(median(values))} ({show(min(values))} to {show(max(values))})"


def percentile_cell(spread: Spread, percent: float) -> str:
    """A percentile in ms. With too few samples it gives the worst one, and says so."""
    is_exact = spread.percentile(percent) is not None or not spread.values
    cell = ms(spread.at_most(percent))
    return cell if is_exact else f"{cell} (worst of {len(spread.values)})"


def sooner_cell(ours: Spread, theirs: Spread, percent: float) -> str:
    """How many times lower our percentile is. A dash if either has too few samples."""
    our_s, their_s = ours.percentile(percent), theirs.percentile(percent)
    return times(their_s / our_s) if our_s and their_s else "-"
