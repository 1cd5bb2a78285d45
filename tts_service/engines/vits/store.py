"""The cache of prepared voices. An entry is a folder that appears whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from tts_service.errors import SetupError

FORMAT = 7
"""Raise this with any change to the network, its export or its calibration."""


@dataclass(frozen=True, slots=True)
class Calibration:
    gain: float
    sentence_pause_ms: int


@dataclass(frozen=True, slots=True)
class Entry:
    folder: Path
    """Holds whatever the runtime wrote."""
    calibration: Calibration


def find_or_build(
    cache_dir: Path, sources: Sequence[Path], runtime: str, build: Callable[[Path], None]
) -> Entry:
    """The entry for these files' content and this runtime. `build` fills and seals a folder."""
    content = hashlib.sha256("".join(map(_digest, sources)).encode()).hexdigest()[:24]
    key = f"{content}-{runtime}"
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


def seal(folder: Path, calibration: Calibration) -> None:
    (folder / "calibration.json").write_text(json.dumps(asdict(calibration)))
    (folder / "checksums").write_text(_checksums(folder))


def _read(folder: Path) -> Entry | None:
    """None if the entry is missing or damaged."""
    try:
        if (folder / "checksums").read_bytes() != _checksums(folder).encode():
            return None
        return Entry(folder, Calibration(**json.loads((folder / "calibration.json").read_bytes())))
    except OSError:
        return None


def _checksums(folder: Path) -> str:
    paths = sorted(path for path in folder.glob("[!.]*") if path.name != "checksums")
    return "".join(f"{_digest(path)}  {path.name}\n" for path in paths)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
