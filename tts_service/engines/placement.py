"""Where voices run: from what `--device` and `--runtime` say, and what the machine has."""

import ctypes
import logging
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from tts_service.errors import SetupError
from tts_service.kernels.library import kernels_problem

AUTO = "auto"
DEVICES = (AUTO, "cpu", "cuda")


@dataclass(frozen=True, slots=True)
class RuntimeEntry:
    module: str
    """A `vits.runtimes.protocol.RuntimeModule`, imported only when a voice needs it."""
    devices: tuple[str, ...]
    problem: Callable[[], str] = str
    """Why it cannot run on this machine, or nothing."""


RUNTIMES = {
    "native": RuntimeEntry(
        "tts_service.engines.vits.runtimes.native.runtime", ("cpu",), kernels_problem
    ),
    "onnx": RuntimeEntry("tts_service.engines.vits.runtimes.onnx.runtime", ("cpu",)),
    "torch": RuntimeEntry("tts_service.engines.vits.runtimes.torch.runtime", ("cpu", "cuda")),
}
"""For `auto`, each device takes the first that can run on it."""

_TOO_OLD = re.compile(
    "too old|insufficient|no kernel image|forward compatibility|unsupported display"
)
"""How torch and CUDA say that the driver or the card is older than the build."""
_OLDER_BUILD = "https://download.pytorch.org/whl/cu126"

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Placement:
    device: str
    runtime: str
    """Of VITS and Kokoro voices. OmniVoice has only one."""


def choose_placement(device: str, runtime: str) -> Placement:
    if device == "cuda":
        if problem := _driver_problem() or _torch_problem():
            raise SetupError(f"Cannot use --device cuda: {problem}.")
    elif device == AUTO:
        allows_gpu = runtime == AUTO or "cuda" in RUNTIMES[runtime].devices
        device = "cuda" if allows_gpu and _has_usable_gpu() else "cpu"
    if runtime == AUTO:
        runtime = _fastest_runtime(device)
    elif problem := RUNTIMES[runtime].problem():
        raise SetupError(f"Cannot use --runtime {runtime}: {problem}")
    return Placement(device, runtime)


def _fastest_runtime(device: str) -> str:
    fastest, *others = (name for name, entry in RUNTIMES.items() if device in entry.devices)
    if not (problem := RUNTIMES[fastest].problem()):
        return fastest
    runtime = next(name for name in others if not RUNTIMES[name].problem())
    log.warning("Using the slower --runtime %s, because %s", runtime, problem)
    return runtime


def _has_usable_gpu() -> bool:
    if _driver_problem():
        return False
    if problem := _torch_problem():
        log.warning("There is an NVIDIA GPU, but voices will run on the CPU: %s.", problem)
    return not problem


def _driver_problem() -> str:
    """Asks the driver itself, because importing torch takes seconds that a CPU server can save."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "this machine has no NVIDIA driver"
    count = ctypes.c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return "" if count.value else f"the NVIDIA driver offers no GPU (CUDA status {status})"


def _torch_problem() -> str:
    import torch

    if not torch.version.cuda:
        return f"torch {torch.__version__} was built without CUDA"
    try:
        # Only running a kernel shows that the driver is new enough and the GPU is supported.
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        reason = re.split(r"\n|\. ", str(error).strip())[0].rstrip(".")
        if not (_TOO_OLD.search(reason) and torch.version.cuda.startswith("13.")):
            return reason
        older = f"torch=={torch.__version__.partition('+')[0]}+cu126"
        return (
            f"{reason}. This torch is built for CUDA 13, which needs NVIDIA driver 580 and a "
            f"Turing or newer card. For older ones, run `pip install {older} --extra-index-url "
            f"{_OLDER_BUILD}`, or build the image with `--build-arg CUDA=12`"
        )
    return ""
