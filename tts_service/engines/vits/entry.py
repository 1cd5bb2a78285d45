"""A prepared VITS voice in the store: whatever its runtime wrote, and its calibration."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

SHELF = "vits-7"
"""Raise the number with any change to the network, its export or its calibration."""


@dataclass(frozen=True, slots=True)
class Calibration:
    gain: float
    sentence_pause_ms: int

    def save(self, folder: Path) -> None:
        (folder / "calibration.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "calibration.json").read_bytes()))
