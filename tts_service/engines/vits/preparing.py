"""What the programs that prepare each format of checkpoint have in common."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import torch

from tts_service.engines.vits import store
from tts_service.engines.vits.calibration import calibrate
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.runtimes.onnx.graphs import Graphs


def main(prepare: Callable[[Path, Path], None]) -> None:
    """Takes the model and an empty folder. On failure, the last line on stderr says why."""
    torch.set_num_threads(1)  # Tracing gains nothing from more, and on a busy machine loses much.
    try:
        prepare(Path(sys.argv[1]), Path(sys.argv[2]))
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or type(error).__name__)


def check_ids(kind: str, used: Iterable[int], count: int) -> None:
    for number in used:
        if not 0 <= number < count:
            raise ValueError(f"its config has {kind} id {number}, but it has {count} {kind}s")


def finish(checkpoint: Checkpoint, graphs: Graphs, folder: Path) -> None:
    calibration = calibrate(checkpoint.running_on(graphs), checkpoint.sample_input)
    store.seal(store.Entry(folder, graphs.layout, calibration))
