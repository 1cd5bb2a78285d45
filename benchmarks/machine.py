"""A one-line description of the machine and the software under test."""

import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.servers import VOICE
from tts_service.scheduler.cores import available_cores

_VECTOR_SETS = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON"}


def describe() -> str:
    packages = ", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "piper-tts"))
    return (
        f"{available_cores()} cores of {_processor()}, {platform.system()}, "
        f"Python {platform.python_version()}, {packages}, `{VOICE}`."
    )


def _processor() -> str:
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", info)
    vectors = next((f" with {name}" for flag, name in _VECTOR_SETS.items() if flag in info), "")
    return (model[1] if model else platform.machine()) + vectors
