"""What a section returns, and how it reads as Markdown."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tts_service.tools.bench.report import milliseconds
from tts_service.tools.bench.summary import Spread

_RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True, slots=True)
class Goal:
    measure: str
    value: float | None
    """None when there was nothing to measure, which never meets a goal."""
    relation: Literal["at least", "at most", "under"]
    bound: float
    unit: str = ""

    @property
    def is_met(self) -> bool:
        return self.value is not None and _RELATIONS[self.relation](self.value, self.bound)

    def cells(self) -> list[str]:
        value = "no samples" if self.value is None else _figure(self.value) + self.unit
        target = f"{self.relation} {_figure(self.bound)}{self.unit}"
        return [self.measure, value, target, "yes" if self.is_met else "**no**"]


@dataclass(frozen=True, slots=True)
class Results:
    title: str
    conditions: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    goals: Sequence[Goal] = ()

    def markdown(self) -> str:
        parts = [f"### {self.title}", self.conditions, table(self.header, self.rows)]
        if self.goals:
            header = ["Onset", "Measured", "Target", "Met"]
            parts.append(table(header, [goal.cells() for goal in self.goals]))
        return "\n\n".join(parts)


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


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
