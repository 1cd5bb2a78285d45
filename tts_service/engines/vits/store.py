"""Exported voices on disk. An entry is a folder that appears whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from tts_service.engines.vits.calibration import Calibration
from tts_service.engines.vits.runtimes.onnx.graphs import Layout
from tts_service.errors import SetupError

FORMAT = 5
"""Raise this with any change to the network, its export or its calibration."""


@dataclass(frozen=True, slots=True)
class Entry:
    folder: Path
    layout: Layout
    calibration: Calibration


def find_or_build(cache_dir: Path, sources: Sequence[Path], build: Callable[[Path], None]) -> Entry:
    """The entry for these files' content. `build` fills an empty folder and then seals it."""
    key = hashlib.sha256("".join(map(_digest, sources)).encode()).hexdigest()[:24]
    folder = cache_dir / f"vits-{FORMAT}" / key
    if entry := _read(folder):
        return entry
    draft = folder.with_suffix(f".draft{os.getpid()}")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            # Another process may have built it while this one waited.
            if entry := _read(folder):
                return entry
            for stale in (folder, *folder.parent.glob(f"{key}.draft*")):
                shutil.rmtree(stale, ignore_errors=True)
            draft.mkdir()
            try:
                build(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise SetupError(
            f"Cannot write to the cache in {cache_dir}: {error.strerror}. "
            "Choose another folder with --cache-dir."
        ) from error
    if entry := _read(folder):
        return entry
    raise SetupError(f"What was written to {folder} cannot be read back.")


def seal(entry: Entry) -> None:
    manifest = {"layout": asdict(entry.layout), "calibration": asdict(entry.calibration)}
    (entry.folder / "manifest.json").write_text(json.dumps(manifest))
    (entry.folder / "checksums").write_text(_checksums(entry.folder))


def _read(folder: Path) -> Entry | None:
    """None if the entry is missing or damaged."""
    try:
        if (folder / "checksums").read_bytes() != _checksums(folder).encode():
            return None
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except OSError:
        return None
    layout = Layout.from_json(manifest["layout"])
    return Entry(folder, layout, Calibration(**manifest["calibration"]))


def _checksums(folder: Path) -> str:
    paths = [folder / "manifest.json", *sorted(folder.glob("*.onnx"))]
    return "".join(f"{_digest(path)}  {path.name}\n" for path in paths)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
