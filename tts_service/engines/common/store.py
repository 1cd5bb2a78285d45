"""The cache of prepared models. An entry is a folder that appears whole or not at all."""

import errno
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from tts_service.errors import SetupError


def find_or_build(
    cache_dir: Path,
    shelf: str,
    sources: Sequence[Path],
    runtime: str,
    build: Callable[[Path], None],
) -> Path:
    """The entry for these files' content and this runtime. `build` fills an empty folder.

    `shelf` names the engine and the format of its entries.
    """
    content = hashlib.sha256("".join(map(digest, sources)).encode()).hexdigest()[:24]
    key = f"{content}-{runtime}"
    folder = cache_dir / shelf / key
    if _is_sound(folder):
        return folder
    draft = folder.with_suffix(f".draft{os.getpid()}")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            # Another process may have built it while this one waited.
            if _is_sound(folder):
                return folder
            for stale in (folder, *folder.parent.glob(f"{key}.draft*")):
                shutil.rmtree(stale, ignore_errors=True)
            draft.mkdir()
            try:
                build(draft)
                (draft / "checksums").write_text(_checksums(draft))
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise SetupError(
            f"Cannot write to the cache in {cache_dir}: {error.strerror}. "
            "Choose another folder with --cache-dir."
        ) from error
    return folder


def prepare_in_child(module: str, name: str, model: Path, runtime: str, folder: Path) -> None:
    """Run a module on the last three arguments in a child process, so this one never loads torch.

    If it fails, the last line that it writes to stderr says why.
    """
    if sys.stderr.isatty():
        print(f"Preparing {name}. This happens once.", file=sys.stderr)
    command = [sys.executable, "-P", "-m", module, str(model), runtime, str(folder)]
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if child.returncode:
        last_line = child.stderr.strip().rpartition("\n")[2].rstrip(".")
        for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(number) in last_line:  # The cache's fault, not the model's.
                raise OSError(number, os.strerror(number))
        reason = last_line if child.returncode == 1 else f"exit status {child.returncode}"
        raise SetupError(f"Cannot prepare the model {model}: {reason}.")


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_sound(folder: Path) -> bool:
    try:
        return (folder / "checksums").read_bytes() == _checksums(folder).encode()
    except OSError:
        return False


def _checksums(folder: Path) -> str:
    paths = sorted(path for path in folder.glob("[!.]*") if path.name != "checksums")
    return "".join(f"{digest(path)}  {path.name}\n" for path in paths)
