"""What a section returns, and how it reads as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from tts_service.tools.bench.report import milliseconds
from tts_service.tools.bench.summary import Spread


@dataclass(frozen=True, slots=True)
class Results:
    title: str
    conditions: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        return f"### {self.title}\n\n{self.conditions}\n\n{table(self.header, self.rows)}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def percentile_cell(spread: Spread, percent: float) -> str:
    """In ms. With too few samples it gives the worst one, and says so."""
    is_exact = spread.percentile(percent) is not None or not spread.values
    cell = milliseconds(spread.at_most(percent))
    return cell if is_exact else f"{cell} (worst of {len(spread.values)})"


def ms(seconds: float | None) -> float | None:
    return None if seconds is None else 1000 * seconds


def times_lower(ours: float | None, theirs: Sequence[float | None]) -> float | None:
    """Against the best of theirs."""
    best = min((value for value in theirs if value is not None), default=None)
    return best / ours if best and ours else None
