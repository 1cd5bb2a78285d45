"""Compiles the kernels, once for each instruction set: `python -m tts_service.kernels.build`.

The package's build hook runs this too, so it imports only the standard library.
"""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

SOURCES = Path(__file__).with_name("csrc")
LIBRARIES = Path(__file__).with_name("lib")

Variants: TypeAlias = Mapping[str, tuple[str, ...]]

_X86: Variants = {
    "avx512": ("-DLANES=16", "-mavx512f", "-mfma"),
    "avx2": ("-DLANES=8", "-mavx2", "-mfma"),
}
_ARM: Variants = {"neon": ("-DLANES=4",)}
VARIANTS: Mapping[str, Variants] = {"x86_64": _X86, "aarch64": _ARM, "arm64": _ARM}
"""For each architecture, the compiler flags of each build, the fastest first."""

FLAGS = ("-std=gnu11", "-O2", "-ffp-contract=fast", "-fno-math-errno", "-Wall", "-Wextra")
SHARED = ("-shared", "-fPIC", "-fvisibility=hidden")


class BuildError(Exception):
    pass


def variants() -> Variants:
    return VARIANTS.get(platform.machine(), {})


def library_path(variant: str) -> Path:
    """Named after the sources' content, so that a build of older ones is never loaded."""
    content = b"".join(path.read_bytes() for path in sorted(SOURCES.glob("*.[ch]")))
    return LIBRARIES / f"{variant}-{hashlib.sha256(content).hexdigest()[:12]}.so"


def compile_to(output: Path, flags: Sequence[str], compiler: str = "") -> None:
    command = shlex.split(compiler or os.environ.get("CC", "cc"))
    sources = map(str, sorted(SOURCES.glob("*.c")))
    try:
        subprocess.run(
            [*command, *FLAGS, *flags, *sources, "-pthread", "-lm", "-o", str(output)], check=True
        )
    except (OSError, subprocess.CalledProcessError) as error:
        cause = error.strerror if isinstance(error, OSError) else "the compiler failed"
        raise BuildError(
            f"Cannot compile the native kernels with {command[0]}: {cause}."
        ) from error


def build() -> list[Path]:
    """Bring this architecture's libraries up to date, and remove all others."""
    if not variants():
        raise BuildError(f"The native kernels have no build for {platform.machine()}.")
    LIBRARIES.mkdir(exist_ok=True)
    libraries = {library_path(variant): flags for variant, flags in variants().items()}
    for library, flags in libraries.items():
        if not library.exists():
            draft = library.with_suffix(f".draft{os.getpid()}")
            compile_to(draft, [*SHARED, *flags])
            draft.rename(library)
    for stale in set(LIBRARIES.glob("*.so")) - set(libraries):
        stale.unlink()
    return list(libraries)


if __name__ == "__main__":
    try:
        print(*build(), sep="\n")
    except (BuildError, OSError) as error:
        sys.exit(str(error))
