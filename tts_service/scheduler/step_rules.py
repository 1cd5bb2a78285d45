"""The range of steps that a segment may get, before load is taken into account."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from tts_service.scheduler.request import StepReason, Steps

PRESETS = {
    "default": "10:12,25:16,50:20,100:24,32",
    "fast": "10:6,25:10,50:14,16",
}
DEFAULT_FLOOR = 12


@dataclass(frozen=True, slots=True)
class StepTable:
    """The most steps worth spending on a segment, by its length in spoken characters."""

    rows: tuple[tuple[int, int], ...]
    """Pairs of "up to this many characters" and steps, shortest first."""
    beyond: int

    @classmethod
    def parse(cls, text: str) -> "StepTable":
        """From a preset's name, or text like "10:6,25:10,16"."""
        *pairs, beyond = PRESETS.get(text, text).split(",")
        try:
            cells = (pair.split(":") for pair in pairs)
            table = cls(tuple((int(length), int(steps)) for length, steps in cells), int(beyond))
        except ValueError:
            raise ValueError(
                f"expected {', '.join(PRESETS)}, or CHARACTERS:STEPS pairs followed by the steps "
                f"for longer segments, such as {PRESETS['fast']}"
            ) from None
        if min(table.beyond, *itertools.chain(*table.rows), 1) < 1:
            raise ValueError("lengths and steps must be at least 1")
        if any(a[0] >= b[0] for a, b in itertools.pairwise(table.rows)):
            raise ValueError("lengths must rise from left to right")
        return table

    def ceiling(self, characters: int) -> int:
        return next((steps for length, steps in self.rows if characters <= length), self.beyond)


DEFAULT_TABLE = StepTable.parse("default")


@dataclass(frozen=True, slots=True)
class StepRules:
    table: StepTable = DEFAULT_TABLE
    floor: int = DEFAULT_FLOOR

    def plan(
        self, characters: int, max_steps: int, pinned: int, is_batch: bool
    ) -> tuple[Sequence[int], Steps | None]:
        """The counts that would do for a segment, fewest first, and what its task should know."""
        if not max_steps:
            return [0], None
        ceiling = min(self.table.ceiling(characters), max_steps)
        floor = min(self.floor, ceiling)
        if pinned:
            return [pinned], Steps(floor, ceiling, StepReason.PINNED)
        if is_batch:
            return [ceiling], Steps(floor, ceiling, StepReason.BATCH)
        return range(floor, ceiling + 1), Steps(floor, ceiling)
